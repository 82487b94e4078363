"""When to retrain, and doing it under the lock."""

from collections.abc import Callable
from pathlib import Path

from edgeface.config import Config
from edgeface.household.lock import locked
from edgeface.household.request import write_request
from edgeface.household.survey import Survey, take_survey
from edgeface.people import Report
from edgeface.recognition.manifest import Manifest

Trained = tuple[Manifest, Report]
# `training.pipeline.retrain`. The caller hands it in, because the daemon must never load what it imports.
Train = Callable[[Path, Path, float | None, bool], Trained]


def reason_to_retrain(survey: Survey) -> str | None:
    """How the model differs from the photos and options on disk, if it does."""
    if survey.request:
        return "the household was changed"
    if survey.model_is_damaged:  # a copy may be under way, and the options that made it cannot be read
        return None
    if survey.manifest and survey.manifest.is_outdated:
        return "the model is from an older edgeface, and may give a child's name to other children"
    if not survey.photos:  # this device only recognises, with a model from elsewhere
        return None
    if survey.manifest is None:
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
    return (
        f"the model knows {at_risk[0].name}, who has no folder of photos in {survey.config.people_folder}, so "
        "retraining would lose them; copy the photos there, or run `edgeface retrain` to go on without them"
    )


def retrain(config: Config, train: Train, allow_empty: bool) -> Trained:
    """At the owner's word, whoever leaves the model by it."""
    with locked(config):
        return _train(config, train, allow_empty)


def retrain_if_due(config: Config, train: Train) -> None:
    with locked(config):
        survey = take_survey(config)
        if reason_to_retrain(survey) and not obstacle_to_retraining(survey):
            _train(config, train, allow_empty=True)


def _train(config: Config, train: Train, allow_empty: bool) -> Trained:
    trained = train(config.people_folder, config.model_folder, config.false_naming_rate, allow_empty)
    write_request(config, None)
    return trained
