"""OpenCV's own recognisers, on what `python -m tools.peers crops` wrote. Needs opencv-contrib-python-headless."""

import sys
import time
from typing import Any

import cv2
import numpy as np

face: Any = vars(cv2)["face"]
MAKERS = {
    "Eigenfaces": lambda: face.EigenFaceRecognizer_create(30),
    "Fisherfaces": face.FisherFaceRecognizer_create,
    "LBPH": lambda: face.LBPHFaceRecognizer_create(grid_x=5, grid_y=6),
}


def errors(make: Any, crops: Any, labels: Any, folds: Any) -> float:
    wrong = 0
    for held in folds:
        recogniser = make()
        recogniser.train(list(crops[~held]), labels[~held].astype(np.int32))
        wrong += sum(
            recogniser.predict(crop)[0] != label for crop, label in zip(crops[held], labels[held], strict=True)
        )
    return wrong / folds.sum()


if __name__ == "__main__":
    cv2.setNumThreads(1)
    sets = np.load(sys.argv[1])
    for title, maker in MAKERS.items():
        rates = [
            errors(maker, *(sets[f"{name} {part}"] for part in ("crops", "labels", "folds")))
            for name in ("yale", "orl")
        ]
        print("cv2.face {}: errors on Yale {:.1%}, on ORL {:.1%}".format(title, *rates), flush=True)
    started_s = time.process_time()
    MAKERS["Fisherfaces"]().train(list(sets["yaleb crops"][:1000]), sets["yaleb labels"][:1000].astype(np.int32))
    print(f"cv2.face Fisherfaces trains on 1,000 faces in {time.process_time() - started_s:.2f} s")
