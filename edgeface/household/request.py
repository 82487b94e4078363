"""A note on disk that the owner has changed the household, from before the change until the model has learned it."""

import msgspec

from edgeface.config import Config
from edgeface.household.lock import beside_model
from edgeface.store.files import make_private_folder, write_whole


class RetrainingRequest(msgspec.Struct, frozen=True):
    may_leave: frozenset[str] = frozenset()  # ids of those whose photo the owner removed, which may be their last


def read_request(config: Config) -> RetrainingRequest | None:
    try:
        return msgspec.json.decode(beside_model(config, "request").read_bytes(), type=RetrainingRequest)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def write_request(config: Config, request: RetrainingRequest | None) -> None:
    """Under the lock. None withdraws it."""
    path = beside_model(config, "request")
    if request is None:
        path.unlink(missing_ok=True)
    else:
        write_whole(path, msgspec.json.encode(request))


def request_retraining(config: Config) -> None:
    if read_request(config) is None:
        make_private_folder(config.people_folder)  # the trainer needs one, if only an empty one
        write_request(config, RetrainingRequest())


def allow_leaving(config: Config, person_id: str) -> None:
    request = read_request(config) or RetrainingRequest()
    write_request(config, RetrainingRequest(request.may_leave | {person_id}))
