"""The programs that make models/liveness.onnx, and the figures in docs/liveness.md."""
