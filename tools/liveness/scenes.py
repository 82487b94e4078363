"""A person in a place. The same scene serves as a live example, and as the photo that a picture shows."""

from random import choice, gauss, randint, random, uniform

import cv2
import numpy as np

from edgeface.vision.align import Array, to_image
from tools.liveness import drawing
from tools.liveness.drawing import ACROSS, DOWN, Rectangle, any_cast, any_colour, log_uniform, moved, over, toned
from tools.liveness.gather import CANVAS_PX, FACE_FRAMING, HAND_PX, MIDDLE_PX, WIDTH_PX, Person, Stock

_FACE_OVAL = cv2.blur(cv2.ellipse(np.zeros((44, 44), np.uint8), (22, 25), (13, 16), 0, 0, 360, [255], -1), (4, 4))


def photographed(stock: Stock) -> Array:
    """A part of a faceless photo."""
    scene = choice(stock.scenes)
    side = round(min(scene.shape[:2]) * uniform(0.3, 1))
    top, left = (randint(0, length - side) for length in scene.shape[:2])
    return cv2.resize(scene[top : top + side, left : left + side], drawing.SIZE)


def backdrop(stock: Stock) -> Array:
    """A room, a street or a wall, with doors, windows and monitors in it."""
    is_photo = random() < 0.6
    image = photographed(stock) if is_photo else drawing.plain(any_colour(30))
    for _ in range(choice([0, 0, 0, 1] if is_photo else [0, 0, 1, 2, 4])):
        x, y = uniform(-2.6, 2.6), uniform(-2.6, 1.5)
        _add_fixture(image, Rectangle(x, y, x, y).grown(log_uniform(0.1, 1.6), log_uniform(0.2, 3)), stock)
    if random() < 0.25:
        image = cv2.GaussianBlur(image, (5, 5), uniform(0.5, 1.5))
    return drawing.shaded(image, uniform(0, 0.14))


def _add_fixture(image: Array, place: Rectangle, stock: Stock) -> None:
    outline = place.outline()
    outline[:, 1] *= 1 + gauss(0, 0.04) * outline[:, 0]  # seen at a slant
    if random() < 0.3:
        cv2.copyTo(photographed(stock), drawing.cover_of(outline), image)
    else:
        drawing.fill(image, outline, choice([any_colour(), any_colour(0, 50), any_colour(225)]))
    if random() < 0.6:
        drawing.stroke(image, outline, any_colour(), log_uniform(0.03, 0.4), closed=True)


def cloth(colour: drawing.Colour, stock: Stock) -> Array:
    """With folds, and perhaps a pattern, a print or a zip."""
    image = drawing.plain(colour)
    if random() < 0.3:
        share = uniform(0.1, 0.8)
        image = cv2.addWeighted(image, 1 - share, photographed(stock), share, 0)
    if random() < 0.2:
        motif = cv2.convertScaleAbs((drawing.clouds(randint(12, 50)) - uniform(0, 1)).clip(0), alpha=900)
        chest = drawing.cover_of(Rectangle(-0.7, uniform(1.2, 1.7), 0.7, 3).grown(choice([0, 0, 3])).outline(0.4))
        image = over(image, drawing.plain(any_colour()), cv2.min(motif, chest))
    if random() < 0.3:
        collar = np.array([(-0.4, 0.7), (gauss(0, 0.1), uniform(1.3, 3.5)), (0.4, 0.7)])
        drawing.stroke(image, collar, any_colour(), uniform(0.03, 0.2))
    return drawing.shaded(image, uniform(0.02, 0.14), randint(5, 14))


def with_another_face(image: Array, points: Array, stock: Stock, own_tone: bool) -> Array:
    """`own_tone` keeps the old face's mean colour, and so what a camera or a screen did to it."""
    matrix = to_image(points, FACE_FRAMING)
    face = moved(choice(stock.faces), matrix)
    cover = moved(_FACE_OVAL, matrix, cv2.BORDER_CONSTANT)
    old, new = (np.array(cv2.mean(pixels, cover)[:3]) + 4 for pixels in (image, face))
    blue, green, red = (old / new) ** (1 if own_tone else uniform(0, 0.7))
    return over(image, toned(face, cast=(blue, green, red)), cover)


def figure(person: Person, stock: Stock) -> tuple[Array, Array]:
    """A person's pixels and cover, with drawn clothes from where their photo ends."""
    pixels = cv2.cvtColor(person.pixels, cv2.COLOR_BGRA2BGR)
    cover = cv2.extractChannel(person.pixels, 3)
    if random() < 0.35:
        pixels = with_another_face(pixels, person.points, stock, own_tone=False)

    ends = (person.extent[3] - MIDDLE_PX) / WIDTH_PX
    last_row = min(int(person.extent[3]), CANVAS_PX) - 1
    blue, green, red, _ = cv2.mean(pixels[last_row - 3 : last_row], cover[last_row - 3 : last_row])
    is_redressed = random() < 0.3 or ends < 1
    neck = uniform(0.55, 0.8)
    shoulder = uniform(1.05, 1.55)
    half = [(0.35, neck), (shoulder - 0.2, neck + 0.35), (shoulder, neck + 0.7), (shoulder + uniform(0, 0.4), 2.4)]
    collar = [(-0.2, neck + 0.25), (0, neck + uniform(0.25, 0.5)), (0.2, neck + 0.25)]
    outline = np.array([*half, *((-x, y) for x, y in reversed(half)), *collar])
    outline[:, 0] += (outline[:, 1] - neck) * gauss(0, 0.12)
    clothes = drawing.cover_of(outline)
    cover = cv2.max(cover * (ends > DOWN), clothes)
    if is_redressed:
        return over(pixels, cloth(any_colour(), stock), clothes), cover
    beyond = cv2.min(_beyond_photo(person, 0.4), clothes)
    return over(pixels, cloth((blue, green, red), stock), beyond), cover


def _beyond_photo(person: Person, fade: float) -> Array:
    """The cover of what the photo does not show. It fades in over this length."""
    left, top, right, bottom = ((edge - MIDDLE_PX) / WIDTH_PX for edge in person.extent)
    within = np.minimum(np.minimum(ACROSS - left, right - ACROSS), np.minimum(DOWN - top, bottom - DOWN))
    return cv2.convertScaleAbs((1 - within / fade).clip(0, 1), alpha=255)


def scene_of(person: Person, stock: Stock) -> Array:
    behind = backdrop(stock)
    if random() < 0.2:  # in a doorway, or before a window, which the body hides in part
        sides = Rectangle(-uniform(0.6, 2), -uniform(0.8, 2.4), uniform(0.6, 2), choice([uniform(0.2, 1.8), 4]))
        _add_fixture(behind, sides, stock)
    elif random() < 0.3:
        own = cv2.cvtColor(person.pixels, cv2.COLOR_BGRA2BGR)
        behind = over(own, behind, _beyond_photo(person, uniform(0.4, 0.8)))
    if random() < 0.12:
        behind = with_bystander(behind, stock)
    pixels, cover = figure(person, stock)
    if random() < 0.5:  # lit otherwise than the place is
        pixels = toned(pixels, log_uniform(0.35, 1.3), log_uniform(0.8, 1.3), cast=any_cast(0.04))
        behind = toned(behind, log_uniform(0.4, 1.8), cast=any_cast(0.05))
    lean = drawing.placement(degrees=gauss(0, 6))
    return over(behind, moved(pixels, lean), moved(cover, lean))


def passport_photo_of(person: Person, stock: Stock) -> Array:
    pixels, cover = figure(person, stock)
    wall = drawing.plain(choice([any_colour(200), any_colour(130), any_colour()]))
    return over(drawing.shaded(wall, uniform(0, 0.08)), pixels, cover)


def with_bystander(image: Array, stock: Stock, largest: float = 1.1) -> Array:
    pixels, cover = figure(choice(stock.people), stock)
    scale = uniform(0.7, largest)
    place = drawing.placement(choice([-1, 1]) * uniform(1.1, 2.2) * scale, uniform(-0.9, 0.4) * scale, scale)
    return over(image, moved(pixels, place), moved(cover, place))


def with_hand(image: Array, x: float, y: float, length: float, degrees: float, stock: Stock) -> Array:
    """A photographed hand, which points up at 0 degrees."""
    hand = cv2.flip(choice(stock.hands), 1) if random() < 0.5 else choice(stock.hands)
    placed = moved(hand, drawing.placement(x, y, length * WIDTH_PX / HAND_PX, degrees, HAND_PX), cv2.BORDER_CONSTANT)
    skin = toned(cv2.cvtColor(placed, cv2.COLOR_BGRA2BGR), log_uniform(0.35, 1.4), cast=(uniform(1, 1.25), 0.95, 1))
    return over(image, skin, cv2.extractChannel(placed, 3))
