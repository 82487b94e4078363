import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface.demo.stage import SAMPLE
from edgeface.recognition.ebgm.jets import WAVES, Jets, amplitude_similarity, phase_similarity
from edgeface.recognition.ebgm.match import distortion
from edgeface.recognition.gabor import FilterBank
from edgeface.recognition.model import finder, front_end
from edgeface.vision import photos
from edgeface.vision.align import crop, to_crop, transform

graphs = front_end("graphs")


def test_the_bank_is_the_papers_forty_kernels_and_ignores_a_constant():
    impulse, (y, x) = np.zeros((256, 256)), np.mgrid[-128:128, -128:128]
    impulse[128, 128] = 1
    responses = FilterBank(256)(impulse)
    assert len(responses) == 40
    for response, (kx, ky) in zip(responses, WAVES, strict=True):
        ratio = (kx**2 + ky**2) / (2 * np.pi) ** 2
        kernel = ratio * np.exp(-ratio * (x**2 + y**2) / 2) * (np.exp(1j * (kx * x + ky * y)) - np.exp(-2 * np.pi**2))
        np.testing.assert_allclose(response, kernel, atol=1e-5)
    assert np.abs(FilterBank(64)(np.full((64, 64), 200))).max() < 1e-3


@given(st.floats(-3, 3), st.floats(-3, 3))
def test_a_known_shift_is_recovered_to_a_fraction_of_a_pixel(dx, dy):
    image = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(128, 128)), (0, 0), 1)
    responses, here = graphs.transform.bank(image), np.array([[60.0, 70.0], [40, 40], [90, 50]])
    shifted, original = Jets.at(responses, here + (dx, dy)), Jets.at(responses, here)
    similarity, shift = phase_similarity(shifted, original)
    assert np.abs(np.median(shift, axis=0) - (dx, dy)).max() < 0.4
    assert similarity.min() > 0.6
    assert amplitude_similarity(original.amplitudes, original.amplitudes) == pytest.approx(1)


def test_distortion_ignores_position_and_counts_stretch():
    nodes, edges = graphs.bunch.nodes, graphs.bunch.edges
    assert distortion(nodes + 5, nodes, edges) == pytest.approx(0)
    assert distortion(nodes * 1.1, nodes, edges) == pytest.approx(0.01)


def test_nodes_land_near_published_points_and_nearer_than_they_started():
    """The sample people are not in the bunch. The crop is put off its mark, as a poor detection would."""
    before, after = [], []
    for file, published in json.loads((SAMPLE / "points.json").read_text()).items():
        image = photos.read(SAMPLE / "people" / file)[0]
        points = finder()(image)[0].points + (5, -4)
        marks = transform(np.array(published), to_crop(points, graphs.framing))
        nodes = graphs.fit(graphs.transform(crop(image, points, graphs.framing)))
        before += list(np.linalg.norm(graphs.bunch.nodes[:7] - marks, axis=1))
        after += list(np.linalg.norm(nodes[:7] - marks, axis=1))
    assert np.mean(after) < min(3, 0.6 * np.mean(before))
