"""What `face_recognition` does with the first frame of a clip. Needs dlib-bin, face_recognition_models and OpenCV."""

import importlib.util
import statistics
import sys
import time
from pathlib import Path

import cv2
import dlib

spec = importlib.util.find_spec("face_recognition_models")  # importing it needs an old setuptools
assert spec and spec.origin
models = Path(spec.origin).parent / "models"
detect, shape = (
    dlib.get_frontal_face_detector(),
    dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat")),
)
encoder = dlib.face_recognition_model_v1(str(models / "dlib_face_recognition_resnet_model_v1.dat"))
image = cv2.cvtColor(cv2.VideoCapture(sys.argv[1]).read()[1], cv2.COLOR_BGR2RGB)
for upsample in (1, 0):  # its default is 1
    times = []
    for _ in range(9):
        started_s = time.process_time()
        faces = [encoder.compute_face_descriptor(image, shape(image, box), 1) for box in detect(image, upsample)]
        times.append(time.process_time() - started_s)
    print(f"upsampling {upsample} times: {1000 * statistics.median(times):.0f} ms, {len(faces)} faces")
