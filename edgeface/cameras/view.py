"""A camera's pictures as its settings would have them: in their true shape, and upright."""

from edgeface.config_camera import CameraSettings
from edgeface.vision.frames import Frame
from edgeface.vision.pictures import Picture, stretched, turned


def corrected(frame: Frame, settings: CameraSettings, aspect_of_detail: float = 0.0) -> Frame:
    """A source that says nothing of its shape takes that of its detail, which shows the same view."""
    picture = frame.picture
    aspect = settings.true_aspect
    if not aspect and picture.size == picture.stored_size:
        aspect = aspect_of_detail
    detail = frame.detail and _corrected(frame.detail, settings.true_aspect, settings.rotate)
    return frame._replace(pixels=_corrected(picture, aspect, settings.rotate), detail=detail)


def _corrected(picture: Picture, aspect: float, degrees_clockwise: int) -> Picture:
    return turned(stretched(picture, aspect) if aspect else picture, degrees_clockwise)
