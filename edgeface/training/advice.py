"""How well the enrolled people are told apart, and what the user could do about it."""

from collections.abc import Iterator

from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery, surcharges
from edgeface.recognition.recipe import Recipe
from edgeface.training.enrol import Enrolled
from edgeface.vision.align import Array

ENOUGH_PHOTOS = 3
HIGH_THRESHOLD = 0.67  # a person's new photos often score less than this


def told_apart(enrolled: Enrolled, labels: Array) -> dict[str, tuple[int, int]]:
    """For each person: how many of their photos are nearer to their other photos than to anyone else, of how many."""
    gallery, results = enrolled.gallery, {}
    for index, person in enumerate(gallery.people):
        own = enrolled.vectors[labels == index]
        if len(own) > 1:
            their_others = unit(own.sum(axis=0) - own)
            at_home = (own * their_others).sum(axis=1)
            elsewhere = (own @ gallery.templates.T)[:, gallery.owners != index].max(axis=1, initial=-1)
            results[person.id] = int((at_home > elsewhere).sum()), len(own)
    return results


def warnings(enrolled: Enrolled, labels: Array, recipe: Recipe) -> list[str]:
    gallery, found = enrolled.gallery, []
    # What a face that is as crowded as each template has to score against it
    thresholds = gallery.thresholds + surcharges(gallery.templates, gallery.cohort)
    if recipe.cohort == "none" and recipe.method != "ebgm":
        found.append("Without a cohort, strangers are kept out by naming few faces, or none. Train with one.")
    elif recipe.features in ("learned", "arcface"):
        found += _hard_to_tell(gallery, thresholds)
    found += _close_pairs(gallery, thresholds)
    for index, person in enumerate(gallery.people):
        own = enrolled.vectors[labels == index]
        if len(own) < ENOUGH_PHOTOS:
            found.append(
                f"{person.name} needs more photos: {len(own)} so far, and 5 or more from different days work best."
            )
        if (gallery.strangers @ own.T > 1 - gallery.spread).any():
            found.append(
                f"A photo in _strangers is nearly the same as one of {person.name}, and may cost them their name."
            )
    return found


def _hard_to_tell(gallery: Gallery, thresholds: Array) -> Iterator[str]:
    for index, person in enumerate(gallery.people):
        if thresholds[gallery.owners == index].min() > HIGH_THRESHOLD:
            yield (
                f"{person.name} is hard to tell from other people, as babies and small children are, and will often "
                "get no name. Clear, recent photos help most."
            )


def _close_pairs(gallery: Gallery, thresholds: Array) -> Iterator[str]:
    pairs: set[tuple[int, int]] = set()
    for template, owner in zip(gallery.templates, gallery.owners, strict=True):
        near = gallery.owners[gallery.templates @ template > thresholds]
        pairs |= {(min(owner, other), max(owner, other)) for other in near if other != owner}
    for one, other in sorted(pairs):
        yield (
            f"{gallery.people[one].name} and {gallery.people[other].name} may be confused; a face between them gets no "
            "name. Check their folders, and add clear photos of both."
        )
