"""A camera's pictures as its settings would have them: in their true shape, and upright."""

from edgeface.config_camera import CameraSettings
from edgeface.vision.frames import Frame
from edgeface.vision.pictures import Picture, stretched, turned

MOST_SQUEEZE = 1.6  # 704x576 for 16:9 is 1.45. Shapes that differ by more are of a picture and one on its side.


def corrected(frame: Frame, settings: CameraSettings, aspect_of_detail: float = 0.0) -> Frame:
    """A source that says nothing of its shape takes that of its detail, which shows the same view."""
    picture = frame.picture
    aspect = settings.true_aspect
    width, height = picture.size
    is_plausible = 1 / MOST_SQUEEZE < aspect_of_detail * height / width < MOST_SQUEEZE
    if not aspect and picture.size == picture.stored_size and is_plausible:
        aspect = aspect_of_detail
    detail = frame.detail and _corrected(frame.detail, settings.true_aspect, settings.rotate)
    return frame._replace(pixels=_corrected(picture, aspect, settings.rotate), detail=detail)


def _corrected(picture: Picture, aspect: float, degrees_clockwise: int) -> Picture:
    return turned(stretched(picture, aspect) if aspect else picture, degrees_clockwise)
