import numpy as np
import onnx
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from edgeface.recognition.recipe import Recipe
from edgeface.training import projection
from edgeface.training.export import projection_graph
from edgeface.training.subspace import Scatter, discriminants, fold, principal_axes
from edgeface.vision.network import Network

seeds = st.integers(0, 2**32 - 1)


def sample(seed, people=5, photos=8, size=12):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(people), photos)
    return 2 * random.normal(size=(people, size))[labels] + random.normal(size=(len(labels), size)), labels


@given(seeds, st.sampled_from([6, 12, 200]))
def test_pca_agrees_with_scikit_learn_through_either_matrix(seed, size):
    features, labels = sample(seed, size=size)
    axes = principal_axes(Scatter.of(features, labels).total, 4)
    theirs = PCA(4, svd_solver="full").fit(features).components_
    np.testing.assert_allclose(np.abs(theirs @ axes), np.eye(4), atol=1e-6)


@given(seeds)
def test_fld_agrees_with_scikit_learn(seed):
    features, labels = sample(seed)
    ours, _ = discriminants(Scatter.of(features, labels), 3, shrinkage=0)
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(features, labels).scalings_[:, :3]
    assert subspace_angles(ours, theirs).max() < 1e-4


@given(seeds)
def test_projected_factors_give_the_projected_scatter_matrices(seed):
    features, labels = sample(seed)
    basis = np.random.default_rng(seed).normal(size=(12, 5))
    small = Scatter.of(features, labels).onto(basis)
    within = sum(np.cov(features[labels == person].T) * 7 for person in range(5))
    between = np.cov(features.T) * 39 - within
    np.testing.assert_allclose(small.within.T @ small.within, basis.T @ within @ basis, atol=1e-7)
    np.testing.assert_allclose(small.between.T @ small.between, basis.T @ between @ basis, atol=1e-7)


@given(seeds, st.integers(1, 4))
def test_adding_a_cohort_is_fitting_everyone_together(seed, cut):
    features, labels = sample(seed)
    added = Scatter.of(features[labels < cut], labels[labels < cut]) + Scatter.of(
        features[labels >= cut], labels[labels >= cut]
    )
    whole = Scatter.of(features, labels)
    np.testing.assert_allclose(added.mean, whole.mean, atol=1e-9)
    np.testing.assert_allclose(added.between.T @ added.between, whole.between.T @ whole.between, atol=1e-7)


@given(seeds, st.integers(0, 3))
def test_the_weight_is_blind_to_dropped_components(seed, drop):
    scatter = Scatter.of(*sample(seed))
    axes = principal_axes(scatter.total, 12)
    weight = fold(scatter, axes, drop, 10, 0.1)
    assert weight.shape == (12, 4)
    np.testing.assert_allclose(axes[:, :drop].T @ weight, 0, atol=1e-9)


def test_duplicates_that_make_the_within_scatter_zero_still_separate():
    features, labels = sample(0, photos=1)
    features, labels = np.tile(features, (2, 1)), np.tile(labels, 2)
    vectors = projection.fit(features, labels, None, Recipe("fisher", "pixels"))(features)
    assert (vectors[:5] @ vectors[5:].T).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]


def test_drop_auto_drops_lighting_and_only_lighting():
    features, labels = sample(1, people=8, photos=6, size=40)
    lit = features + 40 * np.random.default_rng(0).normal(size=(48, 2)) @ np.eye(40)[:2]
    assert projection.fit(features, labels, None, Recipe("eigen", "pixels")).dropped == 0
    assert projection.fit(lit, labels, None, Recipe("eigen", "pixels")).dropped == 2


@given(seeds)
def test_onnxruntime_agrees_with_numpy(seed):
    features, labels = sample(seed)
    fitted = projection.fit(features, labels, None, Recipe("skku", "pixels", 1))
    output = Network(projection_graph(fitted.mean, fitted.weight))(features.astype(np.float32))
    np.testing.assert_allclose(output, (features - fitted.mean) @ fitted.weight, atol=1e-4)


def test_the_exported_projection_is_centring_and_one_matmul(model_folder):
    graph = onnx.load(model_folder / "projection.onnx")
    onnx.checker.check_model(graph)
    assert [node.op_type for node in graph.graph.node] == ["Sub", "MatMul"]
