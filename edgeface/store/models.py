"""The model in use: noticing a new one, and keeping the last good one."""

import hashlib
import logging
from pathlib import Path

import msgspec

from edgeface.errors import UserError
from edgeface.recognition import manifest, model_folder
from edgeface.recognition.manifest import Manifest
from edgeface.recognition.model import Model
from edgeface.store.orders import Order, keep_order

log = logging.getLogger(__name__)
SPARES = "last-good"  # in the state folder
Signature = tuple[tuple[str, int, int, int], ...]


def spare_folder(model: Path, state: Path) -> Path:
    """One for each model's path, so that a change of `model` never falls back on another household."""
    return state / SPARES / manifest.checksum(bytes(model.resolve()))[:16]


def signature_of(model: Path) -> Signature:
    """Changes whenever a file of the model does, and reads none. It is empty where there is no model."""
    try:
        stats = {path.name: path.stat() for path in sorted(model_folder.locate(model).iterdir())}
    except OSError:
        return ()
    return tuple((name, stat.st_ino, stat.st_ctime_ns, stat.st_size) for name, stat in stats.items())


def model_id(manifest_file: bytes) -> str:
    """The same on every device, and short enough to read. The manifest's checksums cover all the rest."""
    return manifest.checksum(manifest_file)[:16]


def sound_manifest(model: Path) -> Manifest | None:
    """None unless the model is whole and of a known format. It streams the files, which would take megabytes."""
    try:
        contents = msgspec.json.decode((model / manifest.MANIFEST).read_bytes(), type=Manifest)
        for name, expected in contents.checksums.items():
            with (model / name).open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != expected:
                    return None
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    return contents if contents.format <= manifest.FORMAT else None


class ModelKeeper:
    """Copies each model that loads into the state folder, so that a half-copied successor costs nothing."""

    def __init__(self, folder: Path, state: Path) -> None:
        self.problem = ""
        self.in_use = ""  # the id of the model that it last gave out
        self._folder = folder
        self._spare = spare_folder(folder, state)
        self._seen: Signature = ()

    def first(self) -> Model:
        self._seen = signature_of(self._folder)
        if not self._seen and not self._spare.exists():
            log.warning("there is no model at %s yet, so everyone is a stranger", self._folder)
            return Model.empty()
        try:
            return self._load()
        except UserError as error:
            if not self._spare.exists():
                raise
            self.problem = str(error)
            log.error("%s; using the last good model", error)
            contents, files = model_folder.read(self._spare)
            self.in_use = model_id(files[manifest.MANIFEST])
            return Model.of(contents, files)

    def newer(self) -> Model | None:
        """The model, if the folder has changed and is sound."""
        signature = signature_of(self._folder)
        if signature == self._seen:
            return None
        self._seen = signature
        try:
            return self._load()
        except UserError as error:
            self.problem = str(error)
            log.error("%s; the old model stays in use", error)
            return None

    def _load(self) -> Model:
        contents, files = model_folder.read(self._folder)
        model = Model.of(contents, files)
        self.problem = ""
        self.in_use = model_id(files[manifest.MANIFEST])
        log.info("using the model %s: %d people", self._folder, len(contents.people))
        keep_order(self._folder, Order.behind(contents, files))
        try:
            self._keep_spare(files)
        except (UserError, OSError) as error:
            log.warning("no spare copy of the model: %s", error)
        return model

    def _keep_spare(self, files: manifest.Files) -> None:
        kept = self._spare / manifest.MANIFEST
        if kept.exists() and kept.read_bytes() == files[manifest.MANIFEST]:
            return
        self._spare.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        model_folder.write(self._spare, files)
