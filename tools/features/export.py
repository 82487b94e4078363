"""The trained student as an ONNX network in 8 bits, which runs several times faster than in 32."""

import tempfile
from pathlib import Path

import click
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from tools.features.lessons import Crops, as_input
from tools.features.spoil import Door
from tools.features.student import Shape, Student
from tools.networks.fit import export, seed

SAMPLES = 256


class Samples(CalibrationDataReader):
    """Spoiled training faces, which set the range of each layer's values."""

    def __init__(self, shard: Path) -> None:
        cpu = torch.device("cpu")
        pixels, door = Crops.read([shard], cpu).pixels, Door(cpu)
        faces = pixels[torch.randperm(len(pixels))[:SAMPLES]] / 255
        self._batches = iter(as_input(door.camera(door.scene(faces))).split(16))

    def get_next(self) -> dict[str, object] | None:
        batch = next(self._batches, None)
        return None if batch is None else {"input": batch.numpy()}


@click.command()
@click.argument("work", type=Path)
@click.argument("output", type=Path)
def main(work: Path, output: Path) -> None:
    """Write OUTPUT from WORK/student.pt."""
    seed(0)
    student = Student(Shape())
    student.load_state_dict(torch.load(work / "student.pt", "cpu"))
    with tempfile.NamedTemporaryFile(suffix=".onnx") as exact:
        export(student, torch.zeros(2, 3, 112, 112), Path(exact.name), ["features"], [0])
        body = [node.name for node in onnx.load(exact.name).graph.node if node.name.startswith("/body")]
        quantize_static(
            exact.name,
            output,
            Samples(work / "train-0.npz"),
            quant_format=QuantFormat.QOperator,
            nodes_to_quantize=body,
            per_channel=True,
            reduce_range=True,  # 7-bit weights: without VNNI, x86 adds pairs of products in 16 bits
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
        )


if __name__ == "__main__":
    main()
