"""Arrays from a user's program, checked."""

import numpy as np

from edgeface.errors import ImageError
from edgeface.vision.align import Array
from edgeface.vision.photos import MOST_PIXELS


def checked_image(image: object) -> Array:
    """The same pixels, laid out as OpenCV needs them."""
    if not isinstance(image, np.ndarray):
        raise ImageError(f"an image must be a numpy array, as cv2.imread gives, not {type(image).__name__}")
    if image.size == 0:
        raise ImageError(f"the image is empty, with shape {image.shape}; check what read it")
    if image.dtype != np.uint8:
        raise ImageError(f"the image holds {image.dtype}; scale it to 0..255 and convert it to uint8")
    if image.ndim != 3 or image.shape[2] != 3:
        raise ImageError(f"the image has shape {image.shape}; convert it to BGR, with shape (height, width, 3)")
    if image.shape[0] * image.shape[1] > MOST_PIXELS:
        raise ImageError(f"the image has more than {MOST_PIXELS // 10**6} MP, which is the limit; shrink it")
    return np.ascontiguousarray(image)
