"""How a face moved between two views. A picture moves as one plane with all that is on it, and a head does not.

Nothing here is trained. Lengths are in face widths.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.liveness.surroundings import FACE_PX, OUTSIDE, SIDE_PX, Surroundings, chained
from edgeface.vision.align import Array, grey_of, transform

PATCH_PX = 64  # the face, with a margin that the flow needs
FLOW_STEP_PX = 2  # the flow is smooth, so every second pixel tells all
HALO_PX = 64  # the surroundings are compared at this size
HALO_NOISE = 60.0  # grey levels squared: smaller differences are noise or a soft shadow, and prove little
LEAST_VOTE = 0.02  # for each pixel of the halo: votes that add up to less, as on a plain wall, tell little

_MIDDLE_PX = (SIDE_PX - 1) / 2
_PATCH_CORNER_PX = (SIDE_PX - PATCH_PX) // 2
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def _inner_face() -> tuple[Array, Array]:
    """The rows and columns of the patch from brow to chin, clear of the outline, where a background would move."""
    rows, columns = np.mgrid[0:PATCH_PX:FLOW_STEP_PX, 0:PATCH_PX:FLOW_STEP_PX]
    across, down = ((index - PATCH_PX / 2) / FACE_PX for index in (columns, rows))
    is_inner = np.hypot(across / 0.42, (down - 0.03) / 0.54) < 1
    return rows[is_inner], columns[is_inner]


def _plane_flows(x: Array, y: Array) -> Array:
    """(2N, 8): the flows of which any small motion of a plane is a sum, at N places; first across, then down."""
    zero, one = np.zeros_like(x), np.ones_like(x)
    across = np.stack([x, y, one, zero, zero, zero, x * x, x * y], axis=1)
    down = np.stack([zero, zero, zero, x, y, one, x * y, y * y], axis=1)
    return np.concatenate([across, down])


def _halo() -> Array:
    """Above and beside the head, clear of hair and shoulders: a live visitor leaves this part of the scene behind."""
    place = (np.arange(HALO_PX) - (HALO_PX - 1) / 2) * SIDE_PX / HALO_PX / FACE_PX
    across, down = np.meshgrid(place, place)
    is_clear_of_head = np.hypot(across / 0.95, (down + 0.2) / 1.15) > 1
    is_near = np.hypot(across, down) < 2.05
    return is_clear_of_head & is_near & (down < 0.25)


_ROWS, _COLUMNS = _inner_face()
_PLACES = np.c_[_COLUMNS, _ROWS] + float(_PATCH_CORNER_PX)  # in the surroundings' pixels
_PLANE_FLOWS = _plane_flows(*((_PLACES - _MIDDLE_PX) / FACE_PX).T)
_FIT_PLANE = np.linalg.pinv(_PLANE_FLOWS)
_FIT_AFFINE = np.linalg.pinv(np.c_[_PLACES, np.ones(len(_PLACES))])
_UPPER_QUARTILE = len(_PLACES) * 3 // 4
_HALO = _halo()
_SHRINKAGE = SIDE_PX / HALO_PX
_FROM_SMALL = np.array([[_SHRINKAGE, 0, (_SHRINKAGE - 1) / 2], [0, _SHRINKAGE, (_SHRINKAGE - 1) / 2]])


class Shape(NamedTuple):
    """What is kept of a view, to compare later ones with."""

    grey: Array  # (SIDE_PX, SIDE_PX)
    small: Array  # (HALO_PX, HALO_PX), not a number beyond the frame
    from_frame: Array
    points: Array

    @classmethod
    def of(cls, surroundings: Surroundings) -> "Shape":
        grey = grey_of(surroundings.pixels)
        small = cv2.resize(cv2.blur(grey, (3, 3)), (HALO_PX, HALO_PX)).astype(np.float32)
        darkest = cv2.resize(cv2.erode(grey, _NEIGHBOURS), (HALO_PX, HALO_PX))
        small[darkest == OUTSIDE] = np.nan
        return cls(grey, small, surroundings.from_frame, surroundings.points)


class Motion(NamedTuple):
    travel: float  # how far the face went in the frame
    relief: float  # how much of its motion no plane can make: parallax, a blink, a word
    carried: float  # from -1 if its surroundings stayed behind, through 0 if they show nothing, to 1 if they came along


class Geometry:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._flow.setCoarsestScale(1)  # the landmarks have taken out the large motion
        self._flow.setPatchStride(6)
        self._flow.setGradientDescentIterations(8)

    def __call__(self, earlier: Shape, later: Shape) -> Motion:
        rough = _similarity(earlier.points, later.points)
        flow = self._face_flow(earlier, later, rough)
        flows = flow.T.ravel()
        off_plane = flows - _PLANE_FLOWS @ (_FIT_PLANE @ flows)
        relief_px = np.sort(np.hypot(*off_plane.reshape(2, -1)))[_UPPER_QUARTILE]

        arrived = transform(_PLACES + flow, rough)
        with_face = (_FIT_AFFINE @ arrived).T
        with_scene = chained(cv2.invertAffineTransform(earlier.from_frame), later.from_frame)
        travel_px = math.hypot(*transform(_PLACES, with_face - with_scene).mean(axis=0))
        carried = _carried(earlier, later, with_face, with_scene)
        return Motion(float(travel_px / FACE_PX), float(relief_px / FACE_PX), carried)

    def _face_flow(self, earlier: Shape, later: Shape, rough: Array) -> Array:
        """(N, 2), at the inner face's places: the motion that is left after the `rough` one."""
        to_surroundings = np.array([[1.0, 0, _PATCH_CORNER_PX], [0, 1, _PATCH_CORNER_PX]])
        patches = []
        for shape, matrix in ((earlier, to_surroundings), (later, chained(to_surroundings, rough))):
            patch = cv2.warpAffine(shape.grey, matrix, (PATCH_PX, PATCH_PX), flags=_WARP)
            patches.append(_levelled(patch))
        flow = self._flow.calc(patches[0], patches[1], None)  # type: ignore[call-overload]
        return flow[_ROWS, _COLUMNS]


def _levelled(patch: Array) -> Array:
    """With the same contrast in the face, whatever the exposure did between two views."""
    face = patch[_ROWS, _COLUMNS]
    gain = 40 / (face.std() + 2)
    return cv2.addWeighted(cv2.GaussianBlur(patch, (3, 3), 0), gain, patch, 0, 128 - gain * face.mean())


def _similarity(source: Array, target: Array) -> Array:
    """The 2 x 3 matrix that turns, scales and shifts one set of points nearest to another."""
    old, new = source @ [1, 1j], target @ [1, 1j]
    centred = old - old.mean()
    scale = np.vdot(centred, new) / np.vdot(centred, centred)
    shift = new.mean() - scale * old.mean()
    return np.array([[scale.real, -scale.imag, shift.real], [scale.imag, scale.real, shift.imag]])


def _carried(earlier: Shape, later: Shape, with_face: Array, with_scene: Array) -> float:
    """Which of the two motions better explains what became of the halo."""
    errors = []
    for motion in (with_face, with_scene):
        matrix = chained(chained(_FROM_SMALL, motion), cv2.invertAffineTransform(_FROM_SMALL))
        back = cv2.warpAffine(later.small, matrix, (HALO_PX, HALO_PX), flags=_WARP, borderValue=math.nan)
        errors.append((back - earlier.small)[_HALO])
    both = np.array(errors)
    both = both[:, ~np.isnan(both).any(axis=0)]
    if not both.size:
        return 0.0
    if_carried, if_left = (both - both.mean(axis=1, keepdims=True)) ** 2  # less a change of exposure
    votes = (if_left - if_carried) / (if_left + if_carried + HALO_NOISE)
    return float(votes.sum() / (np.abs(votes).sum() + LEAST_VOTE * len(votes)))
