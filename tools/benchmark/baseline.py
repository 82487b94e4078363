"""The usual loop: YuNet on every frame, and MobileFaceNet on every face."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from edgeface.recognition.features import ArcFace
from edgeface.vision.align import ARCFACE, Array, to_crop
from edgeface.vision.detect import Detector

SCORE = 0.9  # OpenCV's default
Step = Callable[[Array], object]


def _in_onnxruntime(file: Path) -> Callable[[Array], Array]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    names = [f"{kind}_{stride}" for stride in (8, 16, 32) for kind in ("cls", "obj", "bbox", "kps")]

    def detect(image: Array) -> Array:
        image = cv2.copyMakeBorder(image, 0, -image.shape[0] % 32, 0, -image.shape[1] % 32, cv2.BORDER_CONSTANT)
        outputs, rows = session.run(names, {"input": cv2.dnn.blobFromImage(image)}), []
        for level, stride in enumerate((8, 16, 32)):
            kind, presence, box, marks = (output[0] for output in outputs[4 * level : 4 * level + 4])
            for cell in np.flatnonzero(kind * presence > SCORE**2):
                place, size = np.array(divmod(cell, image.shape[1] // stride)[::-1]), np.exp(box[cell, 2:])
                sides = np.r_[place + box[cell, :2] - size / 2, size, marks[cell] + np.tile(place, 5)]
                rows.append(np.r_[sides * stride, kind[cell] * presence[cell]])
        kept = cv2.dnn.NMSBoxes([row[:4] for row in rows], [row[14] for row in rows], 0, 0.3)
        return np.array([rows[index] for index in kept])

    return detect


def steps(models: Path) -> dict[str, Step]:
    """What each loop does with a frame."""
    embed = ArcFace((models / "mobilefacenet.onnx").read_bytes())

    def step(detect: Callable[[Array], Array]) -> Step:
        def describe(image: Array) -> list[Array]:
            matrices = [to_crop(row[4:14].reshape(5, 2), ARCFACE) for row in detect(image)]
            return [embed(cv2.warpAffine(image, matrix, (112, 112))) for matrix in matrices]

        return describe

    return {
        "OpenCV": step(Detector((models / "face_detection_yunet_2023mar.onnx").read_bytes(), SCORE).once),
        "onnxruntime": step(_in_onnxruntime(models / "yunet_s_dynamic.onnx")),
        "read": id,
    }
