"""When to retrain, and doing it under the lock."""

from collections.abc import Callable, Sequence
from pathlib import Path

from edgeface.config import Config
from edgeface.household.hub_only import refuse_on_satellite
from edgeface.household.lock import locked
from edgeface.household.recovery import recover
from edgeface.household.request import read_request, write_request
from edgeface.household.survey import Survey, people_in_model, take_survey
from edgeface.people import Report, WouldLoseError
from edgeface.recognition.gallery import Person
from edgeface.recognition.manifest import Manifest
from edgeface.store.models import spare_folder

Trained = tuple[Manifest, Report]
# `training.pipeline.retrain`. The caller hands it in, because the daemon must never load what it imports.
Train = Callable[[Path, Path, float | None, bool, Sequence[Person], Path], Trained]


def reason_to_retrain(survey: Survey) -> str | None:
    """How the model differs from the photos and options on disk, if it does."""
    if survey.request or survey.has_unfinished_change:
        return "the household was changed"
    if survey.model_is_damaged:  # a copy may be under way
        return None
    if survey.manifest and survey.manifest.is_outdated:
        return "the model is from an older edgeface, and may give a child's name to other children"
    if not survey.photos:  # this device only recognises, with a model from elsewhere
        return None
    if survey.manifest is None or survey.model_is_lost:
        return "there are photos, and no model"
    if survey.config.false_naming_rate not in (None, survey.manifest.recipe.false_naming_rate):
        return "the false-naming rate was changed"
    if survey.photos_differ():
        return "the photos were changed"
    return None


def obstacle_to_retraining(survey: Survey) -> str | None:
    """Why edgeface must not retrain by itself, with the remedy."""
    config = survey.config
    loss = loss_by_retraining(survey)
    if loss:
        return loss
    if survey.model_is_foreign() and not survey.request:
        return (
            f"the model was not trained from the photos in {config.people_folder}, so it is left as it is; "
            "run `edgeface retrain` to use them"
        )
    if not survey.model_is_writable:
        return f"{config.model_folder} cannot be written, so it is left as it is; train it elsewhere and copy it here"
    return None


def loss_by_retraining(survey: Survey) -> str | None:
    at_risk = survey.people_at_risk()
    if not at_risk:
        return None
    return str(WouldLoseError(at_risk, survey.config.people_folder))


def retrain(config: Config, train: Train, allow_empty: bool, drop_missing: bool = False) -> Trained:
    """At the owner's word. Only with `drop_missing` does anyone leave the model for want of photos."""
    refuse_on_satellite(config)
    with locked(config):
        recover(config)
        asked_for_nobody = allow_empty and not take_survey(config).photos
        must_stay = [] if drop_missing or asked_for_nobody else _must_stay(config)
        return _train(config, train, allow_empty, must_stay)


def retrain_if_due(config: Config, train: Train) -> None:
    with locked(config):
        recover(config)
        survey = take_survey(config)
        if reason_to_retrain(survey) and not obstacle_to_retraining(survey):
            _train(config, train, allow_empty=True, must_stay=_must_stay(config))


def _must_stay(config: Config) -> list[Person]:
    """A survey cannot tell that a photo has become unusable, so the trainer checks again before it writes."""
    request = read_request(config)
    may_leave = request.may_leave if request else frozenset()
    return [person for person in people_in_model(config) if person.id not in may_leave]


def _train(config: Config, train: Train, allow_empty: bool, must_stay: list[Person]) -> Trained:
    spare = spare_folder(config.model_folder, config.state)
    trained = train(config.people_folder, config.model_folder, config.false_naming_rate, allow_empty, must_stay, spare)
    write_request(config, None)
    return trained
