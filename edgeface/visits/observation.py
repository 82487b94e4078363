"""What the observer hands on: all that the decisions learn from a frame's pixels."""

from typing import NamedTuple

from edgeface.vision.align import Array
from edgeface.visits.events import Portrait


class Grade(NamedTuple):
    """How good a face in a frame is, from 0 to 1. It is known before any work is spent on describing the face."""

    quality: float  # as evidence
    portrait_quality: float  # as a picture to show


class View(NamedTuple):
    """One face in one frame, described."""

    time_s: float
    quality: float
    probe: Array  # for the gallery to match, alone or in a weighted mean
    likeness: Array  # of length 1, to compare with other views whatever the gallery's method


class Observation(NamedTuple):
    time_s: float
    still: bool  # from a lone picture: no next frame will add to it
    view: View | None  # None if the face is too poor to be evidence
    portrait: Portrait | None  # None unless one was asked for
