"""Find, align and label the face in each public photo, as the product would."""

import itertools
from pathlib import Path

import click
import cv2
import msgspec
import numpy as np

from edgeface.evaluate.datasets import Item
from edgeface.evaluate.subjects import image_of, locator
from edgeface.parallel import each
from edgeface.recognition.features import ArcFace
from edgeface.recognition.model import finder
from edgeface.vision.align import ARCFACE, Array, crop
from tools.features.sources import SOURCES, Use
from tools.features.sources import Photo as SourcePhoto
from tools.networks.label import FILE, FOLDER

WEBP_QUALITY = 88  # 2 kB a face, so that the whole corpus is easily copied to a machine with a GPU


class Face(msgspec.Struct):
    source: str
    file: str  # relative to the sets' folder
    tight: bool
    person: str
    condition: str
    use: Use
    age: int
    origin: str
    points: list[list[float]]
    quality: float
    teacher: bytes  # its features, as float16
    webp: bytes  # the ArcFace crop

    def item(self, sets: Path) -> Item:
        return Item(sets / self.file, self.person, self.condition, tight=self.tight)


def load(work: Path) -> list[Face]:
    parts = (msgspec.msgpack.decode((work / f"{name}.msgpack").read_bytes(), type=list[Face]) for name in SOURCES)
    return list(itertools.chain(*parts))


def teacher_features(faces: list[Face]) -> Array:
    return np.array([np.frombuffer(face.teacher, np.float16) for face in faces], np.float32)


def faces_in(sets: Path, source: str, teacher: ArcFace) -> list[Face]:
    locate = locator(finder())

    def face_in(photo: SourcePhoto) -> Face | None:
        image = image_of(photo.item)
        place = locate(photo.item, image)
        if place is None:
            return None
        points, quality = place
        aligned = crop(image, points, ARCFACE)
        return Face(
            source=source,
            file=str(photo.item.path.relative_to(sets)),
            tight=photo.item.tight,
            person=photo.item.person,
            condition=photo.item.condition,
            use=photo.use,
            age=photo.age,
            origin=photo.origin,
            points=points.tolist(),
            quality=float(quality),
            teacher=teacher(aligned).astype(np.float16).tobytes(),
            webp=cv2.imencode(".webp", aligned, [cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY])[1].tobytes(),
        )

    photos = list(SOURCES[source](sets / source))
    return [face for face in each(face_in, photos, source) if face]


@click.command()
@click.option("--teacher", type=FILE, required=True)
@click.argument("sets", type=FOLDER)
@click.argument("work", type=FOLDER)
def main(teacher: Path, sets: Path, work: Path) -> None:
    """Write WORK/SOURCE.msgpack for each folder in SETS, unless it is there."""
    network = ArcFace(teacher.read_bytes())
    for source in SOURCES:
        output = work / f"{source}.msgpack"
        if not output.exists():
            output.write_bytes(msgspec.msgpack.encode(faces_in(sets, source, network)))


if __name__ == "__main__":
    main()
