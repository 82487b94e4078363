"""Which frames of a video enrol its subject: the best and most varied of the face that it mainly shows."""

import numpy as np

from edgeface.recognition.embedder import EMBEDDER
from edgeface.vision.align import Array

MOST_VIEWS = 5  # one video is one day's light, and must not drown a person's photos
FAIR_SHARE = 0.6  # of the best view's quality: variety is not worth a poorer view than this


def best_views(likenesses: Array, qualities: Array, widths_px: Array) -> list[int]:
    """Indexes into the faces of all frames, the best first. Each next one is the least like those before it."""
    alike = likenesses @ likenesses.T
    is_same_person = alike >= EMBEDDER.likeness.same_person
    prominence = is_same_person @ (qualities * widths_px)
    candidates = np.flatnonzero(is_same_person[prominence.argmax()])
    candidates = candidates[qualities[candidates] >= FAIR_SHARE * qualities[candidates].max()]
    views = [int(candidates[qualities[candidates].argmax()])]
    while len(views) < min(MOST_VIEWS, len(candidates)):
        unused = np.setdiff1d(candidates, views)
        nearest_view = alike[unused][:, views].max(axis=1)
        views.append(int(unused[nearest_view.argmin()]))
    return views
