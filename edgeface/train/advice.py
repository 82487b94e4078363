"""How well the enrolled people are told apart, and what the user could do about it."""

import numpy as np

from edgeface.recognition.features import unit
from edgeface.recognition.manifest import Recipe
from edgeface.train.enrol import Enrolled
from edgeface.vision.align import Array

ENOUGH_PHOTOS = 3


def told_apart(enrolled: Enrolled, labels: Array) -> dict[str, tuple[int, int]]:
    """For each person: how many of their photos are nearer to their other photos than to anyone else, of how many."""
    gallery, results = enrolled.gallery, {}
    for index, person in enumerate(gallery.people):
        own = enrolled.vectors[labels == index]
        if len(own) > 1:
            at_home = (own * unit(own.sum(axis=0) - own)).sum(axis=1)
            elsewhere = (own @ gallery.templates.T)[:, gallery.owners != index].max(axis=1, initial=-1)
            results[person.id] = int((at_home > elsewhere).sum()), len(own)
    return results


def warnings(enrolled: Enrolled, labels: Array, recipe: Recipe) -> list[str]:
    gallery, found = enrolled.gallery, []
    if recipe.cohort == "none" and recipe.method != "ebgm":
        found.append("Without a cohort, strangers are kept out by naming few faces, or none. Leave out --cohort none.")
    close: set[tuple[int, int]] = set()
    for template, owner in zip(gallery.templates, gallery.owners, strict=True):
        near = gallery.owners[gallery.templates @ template > gallery.thresholds]
        close |= {(owner, other) if owner < other else (other, owner) for other in near if other != owner}
    for one, other in sorted(close):
        found.append(
            f"{gallery.people[one].name} and {gallery.people[other].name} may be confused; a face between them gets no "
            "name. Check their folders, and add clear photos of both."
        )
    for index, (person, count) in enumerate(zip(gallery.people, np.bincount(labels), strict=True)):
        if count < ENOUGH_PHOTOS:
            found.append(
                f"{person.name} needs more photos: {count} so far, and 5 or more from different days work best."
            )
        own = enrolled.vectors[labels == index]
        if len(gallery.strangers) and (gallery.strangers @ own.T).max() > 1 - gallery.spread:
            found.append(
                f"A photo in _strangers is nearly the same as one of {person.name}, and may cost them their name."
            )
    return found
