"""Examples to train on: composites of public photos, and variations on each real source."""

import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import choice, gauss, uniform
from typing import NamedTuple

import click
import cv2
import numpy as np

from edgeface.liveness.appearance import INPUT_PX, inside_of
from edgeface.liveness.surroundings import SIDE_PX, Surroundings
from edgeface.vision.align import Array, transform
from tools.liveness import camera, drawing, gather, pictures, scenes, visits
from tools.liveness.drawing import Rectangle, moved
from tools.liveness.gather import CANVAS_PX, MIDDLE_PX, WIDTH_PX, Person, Stock
from tools.liveness.sources import SOURCES
from tools.networks.label import FOLDER

PER_SOURCE = {"nuaa": 9000}  # it shows nine people, and the others one or two
PER_OTHER_SOURCE = 3000
MAP_PX = 12
LEAST_AROUND = 0.04  # the share of the frame that must show something else, or a picture could not be told at all
# `live` is the label. `surface` is the picture's cover, which teaches faster than the label alone, if it is known.
EXAMPLE = np.dtype(
    [("pixels", "u1", (INPUT_PX, INPUT_PX, 3)), ("live", "?"), ("surface", "u1", (MAP_PX, MAP_PX)), ("mapped", "?")]
)
_NOWHERE = np.zeros(drawing.SIZE, np.uint8)


class Example(NamedTuple):
    pixels: Array
    live: bool
    surface: Array
    mapped: bool


def load(work: Path, name: str) -> Array:
    return np.load(work / f"examples-{name}.npy", mmap_mode="r")


def _shake() -> Array:
    """A camera that hangs askew, and a face whose box is a little off."""
    return drawing.placement(gauss(0, 0.04), gauss(0, 0.05), uniform(0.88, 1.08), gauss(0, 3))


def _example(image: Array, in_frame: Array, surface: Array | None) -> Example:
    shake = _shake()
    cover = moved(_NOWHERE if surface is None else surface, shake)
    small_cover = cv2.resize(cover, (MAP_PX, MAP_PX), interpolation=cv2.INTER_AREA)
    pixels = camera.filmed(moved(image, shake), moved(in_frame, shake))
    return Example(pixels, surface is None, small_cover, True)


def _with_things(image: Array, stock: Stock) -> Array:
    """What a live visitor may have near the face, too: hands, and a phone or a picture of someone."""
    if random.random() < 0.12:
        other = scenes.scene_of(choice(stock.people), stock)
        thing, cover = pictures.picture_of(other, image, stock, in_front=False)
        angle = uniform(-0.2, np.pi + 0.2)
        place = drawing.placement(1.9 * np.cos(angle), 2 * np.sin(angle), uniform(0.3, 0.5), gauss(0, 10))
        image = drawing.over(image, moved(thing, place), moved(cover, place, cv2.BORDER_CONSTANT))
    for _ in range(choice([0, 0, 0, 0, 1, 1, 2])):
        x = choice([-1, 1]) * uniform(0, 1.5)
        y = uniform(1 - abs(x), 2)
        image = scenes.with_hand(image, x, y, uniform(1.3, 2.2), x * uniform(-10, 50), stock)
    return image


def _as_photographed(person: Person) -> tuple[Array, Rectangle]:
    """No part of it is pasted. The frame ends where the photo does."""
    edges = Rectangle(*((edge - MIDDLE_PX) / WIDTH_PX for edge in person.extent))
    return cv2.cvtColor(person.pixels, cv2.COLOR_BGRA2BGR), edges.grown(-0.03)


def _as_picture(scene: Array, in_frame: Array, stock: Stock, shown: Array | None = None) -> Example | None:
    """None if nothing but the picture is in the frame, or if it would show more of the scene than is `shown`."""
    if shown is not None:
        scene = drawing.over(drawing.plain(drawing.any_colour(0, 40)), scene, shown)
    image, surface = pictures.picture_of(scene, scenes.backdrop(stock), stock)
    if cv2.mean(surface, in_frame)[0] > 255 * (1 - LEAST_AROUND):
        return None
    return _example(image, in_frame, surface)


def composite(stock: Stock, live: bool) -> Example | None:
    person = choice(stock.people)
    if random.random() < 0.2:
        photo, edges = _as_photographed(person)
        in_photo = drawing.cover_of(edges.outline())
        if live:
            return _example(photo, in_photo, None)
        # The same frames as the live ones have, so that a close frame does not give the label away
        frame = edges if random.random() < 0.7 else camera.any_frame()
        return _as_picture(photo, drawing.cover_of(frame.outline()), stock, in_photo)
    scene = scenes.scene_of(person, stock)
    in_frame = drawing.cover_of(camera.any_frame().outline())
    if live:
        return _example(_with_things(scene, stock), in_frame, None)
    return _as_picture(_with_things(scene, stock) if random.random() < 0.3 else scene, in_frame, stock)


def close_up(stock: Stock, live: bool) -> Example | None:
    """The hardest composites: a print cut close and held before a body, and people with hands at their faces."""
    person = choice(stock.people)
    in_frame = drawing.cover_of(camera.any_frame().outline())
    if live:
        scene = scenes.passport_photo_of(person, stock) if random.random() < 0.2 else scenes.scene_of(person, stock)
        return _example(_with_things(_with_things(scene, stock), stock), in_frame, None)
    image, surface = pictures.close_print_of(person, stock)
    return _example(image, in_frame, surface)


def visitor(stock: Stock, _live: bool) -> Example:
    """Always live: someone a few steps away, mostly before a plain wall. The real sources show only pictures so."""
    person = choice(stock.people)
    scene = scenes.passport_photo_of(person, stock) if random.random() < 0.65 else scenes.scene_of(person, stock)
    if random.random() < 0.5:  # as a cheap lens shows it
        scene = drawing.toned(cv2.GaussianBlur(scene, (3, 3), uniform(0.3, 0.9)), veil=uniform(0, 0.2))
    frame = Rectangle(-9, -choice([9, 9, uniform(1.2, 2.2)]), 9, 9)
    return _example(_with_things(scene, stock), drawing.cover_of(frame.outline()), None)


def variation(views: dict[bool, list[Surroundings]], stock: Stock, live: bool) -> Example | None:
    """Of a real view. Faces are swapped, and live views are shown as pictures, so that who it is tells nothing."""
    shows_live_view = live or random.random() < 0.25
    view = choice(views[shows_live_view])
    image = cv2.resize(view.pixels, drawing.SIZE)
    in_frame = cv2.resize(inside_of(view.pixels), drawing.SIZE, interpolation=cv2.INTER_NEAREST)
    image = _with_edges_repeated(image, in_frame)
    if random.random() < 0.5:
        points = transform(view.points, np.eye(2, 3) * CANVAS_PX / SIDE_PX)
        image = scenes.with_another_face(image, points, stock, own_tone=True)
    if shows_live_view and not live:
        frame = in_frame if random.random() < 0.5 else drawing.cover_of(camera.any_frame().outline())
        return _as_picture(image, frame, stock, in_frame)
    if live and random.random() < 0.3:
        image = _with_things(image, stock)
    shake = _shake()
    pixels = camera.filmed(moved(image, shake), moved(in_frame, shake), relit=random.random() < 0.7)
    return Example(pixels, live, np.zeros((MAP_PX, MAP_PX), np.uint8), mapped=live)


def _with_edges_repeated(image: Array, in_frame: Array) -> Array:
    """So that a blur draws no black from beyond the frame."""
    x, y, width, height = cv2.boundingRect(in_frame)
    below, beside = CANVAS_PX - y - height, CANVAS_PX - x - width
    return cv2.copyMakeBorder(image[y : y + height, x : x + width], y, below, x, beside, cv2.BORDER_REPLICATE)


def _views_of(work: Path, source: str) -> dict[bool, list[Surroundings]]:
    views: dict[bool, list[Surroundings]] = {True: [], False: []}
    for visit in visits.load(work, source):
        if not visit.condition:
            step = 3 if source == "nuaa" else 1
            views[visit.is_live] += [sighting.surroundings for sighting in visit.sightings[::step]]
    return views


def _write(path: Path, count: int, make: Callable[[bool], Example | None]) -> None:
    """Live examples and pictures in turn."""
    random.seed(path.stem)
    draft = path.with_suffix(".new")
    examples = np.lib.format.open_memmap(draft, "w+", EXAMPLE, (count,))
    for number in range(count):
        example = None
        while example is None:
            example = make(number % 2 == 0)
        examples[number] = example
    examples.flush()
    draft.replace(path)


@click.command()
@click.argument("work", type=FOLDER)
def main(work: Path) -> None:
    """Write WORK/examples-NAME.npy for each kind of composite and for each source, unless it is there."""
    stock = gather.load(work)
    drawn = {"composites": (100_000, composite), "close-ups": (36_000, close_up), "visitors": (9000, visitor)}
    for name in [*drawn, *SOURCES]:
        path = work / f"examples-{name}.npy"
        if path.exists():
            continue
        if name in drawn:
            count, make = drawn[name]
            _write(path, count, partial(make, stock))
        else:
            _write(path, PER_SOURCE.get(name, PER_OTHER_SOURCE), partial(variation, _views_of(work, name), stock))
        print(f"{name}: done", flush=True)


if __name__ == "__main__":
    main()
