from edgeface.vision.align import Framing
LEARNED = Framing(64, 64, 8, 16, 96)
