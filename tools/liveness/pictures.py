"""A scene as a picture: on a phone, a monitor or paper, or in a frame; held up, or on a wall."""

import math
from random import choice, choices, gauss, randint, random, uniform

import cv2
import numpy as np

from edgeface.vision.align import Array, colour_of
from tools.liveness import drawing, scenes
from tools.liveness.drawing import ACROSS, DOWN, Rectangle, any_cast, any_colour, fill, log_uniform, over, toned
from tools.liveness.gather import MIDDLE_PX, WIDTH_PX, Person, Stock

KINDS = {"phone": 0.42, "paper": 0.36, "monitor": 0.12, "frame": 0.1}
_CHEST = Rectangle(-3, 0.9, 3, 3)


def _photo_edges(kind: str) -> Rectangle:
    """Prints are mostly cut close, and a monitor shows a wide view."""
    half_width = log_uniform(*{"paper": (0.6, 1.9), "monitor": (1.1, 3.2)}.get(kind, (0.65, 2.5)))
    half_height = half_width * (uniform(0.55, 0.8) if kind == "monitor" else log_uniform(0.7, 1.6))
    half_height = max(half_height, uniform(0.8, 1.1))
    x = (half_width - 0.5) * uniform(-0.8, 0.8)
    y = (half_height - 0.7) * uniform(-0.5, 0.7)
    return Rectangle(x - half_width, y - half_height, x + half_width, y + half_height)


def _phone(photo: Rectangle) -> tuple[Array, Rectangle, Array]:
    """Like each kind: what lies around the photo, the thing's edges, and its outline."""
    long_side = photo.shorter_side * uniform(1.7, 2.2)
    width, height = photo.right - photo.left, photo.bottom - photo.top
    is_upright = height > width or random() < 0.5
    bars = max(long_side - (height if is_upright else width), 0) / 2 * choice([0, 0.5, 1, 1])
    screen = photo.grown(0, bars) if is_upright else photo.grown(bars, 0)
    bezel = screen.shorter_side * uniform(0.015, 0.07)
    edges = screen.grown(bezel, bezel * choice([1, 1, 2, 4]))
    outline = edges.outline(edges.shorter_side * uniform(0.05, 0.17))

    around = drawing.plain(any_colour(0, 45) if random() < 0.88 else any_colour(170))
    fill(around, screen.outline(), any_colour(0, 50) if random() < 0.75 else any_colour(190))
    if is_upright and bars > 0.15:
        for top, bottom in ((screen.top, photo.top), (photo.bottom, screen.bottom)) * randint(0, 2):
            drawing.scribble(around, Rectangle(screen.left, top, screen.right, bottom), any_colour(60))
    if random() < 0.5:  # a case, or the shine on the rim
        drawing.stroke(around, outline, any_colour(), uniform(0.03, 0.12), closed=True)
    return around, edges, outline


def _paper(photo: Rectangle) -> tuple[Array, Rectangle, Array]:
    margin = choice([0, 0, uniform(0.03, 0.15), uniform(0.1, 0.9)])
    edges = photo.grown(margin, margin * uniform(1, 1.6))
    return drawing.plain(any_colour(185)), edges, edges.outline()


def _monitor(photo: Rectangle) -> tuple[Array, Rectangle, Array]:
    edges = photo.grown(uniform(0.05, 0.35))
    return drawing.plain(any_colour(0, 50)), edges, edges.outline(0.04)


def _frame(photo: Rectangle) -> tuple[Array, Rectangle, Array]:
    mount = photo.grown(choice([0, uniform(0.1, 0.5)]))
    edges = mount.grown(uniform(0.06, 0.35))
    around = drawing.plain(any_colour())
    drawing.stroke(around, edges.outline(), any_colour(), 0.08, closed=True)
    fill(around, mount.outline(), any_colour(190))
    return around, edges, edges.outline()


_MAKERS = {"phone": _phone, "paper": _paper, "monitor": _monitor, "frame": _frame}


def _displayed(scene: Array) -> Array:
    """A screen is often too bright and too blue for the camera, and may beat with its pixels."""
    coldness = abs(gauss(0, 0.12))
    scene = toned(scene, log_uniform(0.85, 1.7), log_uniform(0.7, 1.6), cast=(1 + coldness, 1, 1 - coldness / 2))
    scene = drawing.saturated(scene, uniform(0.7, 1.5))
    if random() < 0.15:
        angle = uniform(0, math.pi)
        phase = (math.cos(angle) * ACROSS + math.sin(angle) * DOWN + 0.1 * drawing.clouds(3)) * uniform(10, 45)
        scene = cv2.multiply(scene, colour_of(1 + uniform(0.02, 0.08) * np.sin(phase)), dtype=cv2.CV_8U)
    return scene


def _printed(scene: Array) -> Array:
    scene = toned(scene, uniform(0.6, 1.2), log_uniform(0.7, 1.4), uniform(0, 0.15), any_cast(0.06))
    return drawing.saturated(scene, choice([0, 1, 1, 1, 1, 1, 1]) * uniform(0.5, 1.2))


def _with_glare(image: Array) -> Array:
    """A lamp or a window in the gloss: a spot, or a band."""
    angle = uniform(0, math.pi)
    along = math.cos(angle) * ACROSS + math.sin(angle) * DOWN - gauss(0, 0.9)
    across = math.cos(angle) * DOWN - math.sin(angle) * ACROSS - gauss(0, 0.9)
    shine = np.exp(-((along / log_uniform(0.08, 1.2)) ** 2) - (across / log_uniform(0.3, 5)) ** 2)
    return over(image, drawing.plain(any_colour(220)), cv2.convertScaleAbs(shine, alpha=uniform(25, 190)))


def _pose(is_held: bool, bends: bool) -> tuple[Array, Array]:
    """The maps for `cv2.remap` that turn a flat thing about the face, tip it away, and perhaps curl it."""
    angle = math.radians(gauss(0, choice([4, 7, 16]) if is_held else 1.5))
    depth = 1 + gauss(0, 0.035) * ACROSS + gauss(0, 0.035) * DOWN
    x = (math.cos(angle) * ACROSS + math.sin(angle) * DOWN) / depth * uniform(0.95, 1.15)
    y = (math.cos(angle) * DOWN - math.sin(angle) * ACROSS) / depth * uniform(0.95, 1.1)
    if bends:
        x, y = x + (gauss(0, 0.05) + gauss(0, 0.03) * x) * y**2, y + (gauss(0, 0.06) + gauss(0, 0.04) * y) * x**2
    return x * WIDTH_PX + MIDDLE_PX, y * WIDTH_PX + MIDDLE_PX


def _add_fingers(image: Array, cover: Array, edges: Rectangle) -> None:
    """From beyond one edge, just over it."""
    thickness = min(edges.shorter_side * uniform(0.1, 0.22), 0.6)
    side = choice(["left", "right", "left", "right", "bottom"])
    grip = uniform(0.2, 0.9)
    tone = uniform(50, 240)
    for number in range(choice([1, 1, 3, 4])):
        along = number * thickness * uniform(1, 1.25)
        if side == "bottom":
            place = np.array([edges.left + grip * (edges.right - edges.left) + along, edges.bottom])
            inwards = np.array([gauss(0, 0.5), -1])
        else:
            place = np.array([getattr(edges, side), edges.top + grip * (edges.bottom - edges.top) + along])
            inwards = np.array([1 if side == "left" else -1, gauss(-0.4, 0.25)])
        path = place + np.outer([uniform(-0.3, 0.9), -uniform(0.8, 3)], inwards) * thickness
        for width, light in ((1, 0.65), (0.75, 0.9), (0.35, 1)):  # round, by its shading
            skin = (0.66 * tone * light, 0.76 * tone * light, tone * light)
            drawing.stroke(image, path, skin, thickness * width)
        drawing.stroke(cover, path, (255, 255, 255), thickness)


def _holder(behind: Array, edges: Rectangle, stock: Stock) -> Array:
    """Whoever holds the thing: a chest or a face behind it, and their hands."""
    if random() < 0.35:
        chest = Rectangle(-uniform(1.3, 4), -uniform(0.5, 4), uniform(1.3, 4), 5)
        shirt = scenes.cloth(choice([any_colour(), any_colour(190)]), stock)
        behind = over(behind, shirt, drawing.cover_of(chest.outline(1)))
    elif random() < 0.25:
        behind = scenes.with_bystander(behind, stock, largest=1.8)
    for side in choice([(), (-1,), (1,), (-1, 1)]):
        length = edges.shorter_side * uniform(1, 2.2)
        x = (edges.left if side < 0 else edges.right) + side * length * uniform(-0.15, 0.15)
        behind = scenes.with_hand(behind, x, uniform(0, edges.bottom + 0.5), length, side * uniform(0, 80), stock)
    return behind


def picture_of(scene: Array, behind: Array, stock: Stock, in_front: bool = True) -> tuple[Array, Array]:
    """`scene` as a picture before `behind`, and the picture's cover. Unless it is `in_front`, nobody holds it."""
    [kind] = choices(list(KINDS), list(KINDS.values()))
    is_lit = kind in ("phone", "monitor")
    is_held = in_front and random() < {"phone": 0.97, "paper": 0.8}.get(kind, 0.25)
    photo = _photo_edges(kind)
    around, edges, outline = _MAKERS[kind](photo)

    if random() < 0.7:
        scene = _displayed(scene) if is_lit else _printed(scene)
    if random() < 0.3:
        scene = cv2.GaussianBlur(scene, (5, 5), uniform(0.5, 1.2))
    shown = cv2.min(drawing.cover_of(photo.outline()), drawing.cover_of(outline))
    thing = over(around, scene, shown) if edges != photo else scene
    thing = drawing.shaded(_with_glare(thing) if random() < 0.35 else thing, uniform(0, 0.1))
    cover = drawing.cover_of(outline)
    for _ in range(choice([0, 1, 2, 2]) if is_held else 0):
        _add_fingers(thing, cover, edges)

    if is_held:
        behind = _holder(behind, edges, stock)
    if is_lit and in_front:  # the camera exposes for the screen
        behind = toned(behind, choice([1, 1, uniform(0.4, 1), log_uniform(0.05, 0.6)]))
    maps = _pose(is_held, bends=kind == "paper" and is_held and random() < 0.5)
    thing, cover = (cv2.remap(layer, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for layer in (thing, cover))
    return over(behind, thing, cover), cover


def _with_body_behind(behind: Array, stock: Stock) -> Array:
    """The holder, whose head is hidden by the print or is above it. The print's face then seems to sit on the body."""
    pixels, cover = scenes.figure(choice(stock.people), stock)
    hides_head = random() < 0.45
    scale = uniform(0.6, 1.2) if hides_head else uniform(1.2, 2.6)
    y = gauss(-0.1, 0.25) if hides_head else -uniform(0.8, 2) * scale
    place = drawing.placement(gauss(0, 0.25) * scale, y, scale)
    if random() < 0.3:
        pixels = over(pixels, scenes.cloth(any_colour(190), stock), drawing.cover_of(_CHEST.outline()))
    return over(behind, drawing.moved(pixels, place), drawing.moved(cover, place))


def _gripped(image: Array, edges: Rectangle, stock: Stock) -> Array:
    """Photographed hands, in front, with their fingertips on the sides or the bottom."""
    length = uniform(1.5, 3.6)
    for side in choice([("left", "right"), ("left", "right"), ("bottom",), ("bottom",), ("left",), ("right",), ()]):
        if side == "bottom":
            x, y, degrees = gauss(0, 0.3), edges.bottom, gauss(0, 35)
        else:
            x, y = getattr(edges, side), uniform(edges.top, edges.bottom)
            degrees = uniform(15, 130) * (1 if side == "right" else -1)
        back = length * uniform(0.24, 0.42)  # from the fingertips to the hand's middle
        angle = math.radians(degrees)
        image = scenes.with_hand(image, x + back * math.sin(angle), y + back * math.cos(angle), length, degrees, stock)
    return image


def close_print_of(person: Person, stock: Stock) -> tuple[Array, Array]:
    """A passport photo that someone holds, and its cover. Its edges are next to the hair and the chin."""
    behind = scenes.backdrop(stock)
    if random() < 0.85:
        behind = _with_body_behind(behind, stock)
    photo = Rectangle(-uniform(0.52, 0.9), -uniform(0.7, 1.25), uniform(0.52, 0.9), uniform(0.65, 1.25))
    if random() < 0.5:  # its ground is so like what is behind it that its edges hardly show
        ground = toned(cv2.blur(behind, (25, 25)), uniform(0.85, 1.15))
        thing = over(ground, *scenes.figure(person, stock))
        edges, outline = photo, photo.outline()
    else:
        scene = scenes.passport_photo_of(person, stock) if random() < 0.7 else scenes.scene_of(person, stock)
        around, edges, outline = _paper(photo)
        thing = over(around, _printed(scene), drawing.cover_of(photo.outline()))
    thing = drawing.shaded(_with_glare(thing) if random() < 0.2 else thing, uniform(0, 0.1))
    cover = drawing.cover_of(outline)
    if random() < 0.4:
        _add_fingers(thing, cover, edges)
    maps = _pose(is_held=True, bends=random() < 0.6)
    thing, cover = (cv2.remap(layer, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for layer in (thing, cover))
    return _gripped(over(behind, thing, cover), edges, stock), cover
