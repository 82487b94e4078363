"""The model in use: noticing a new one, and keeping the last good one."""

import logging
from pathlib import Path

from edgeface.errors import UserError
from edgeface.recognition import manifest as disk
from edgeface.recognition.model import Model

log = logging.getLogger(__name__)
SPARES = "last-good"


class ModelKeeper:
    """Copies each model that loads into the state folder, so that a half-copied successor costs nothing."""

    def __init__(self, folder: Path, state: Path) -> None:
        self._folder = folder
        self._spare = state / SPARES / disk.checksum(bytes(folder.resolve()))[:16]
        self._seen: object = None
        self.problem = ""

    def _signature(self) -> object:
        try:
            stats = [(path.name, path.stat()) for path in sorted(disk.locate(self._folder).iterdir())]
        except OSError:
            return None
        return [(name, stat.st_ino, stat.st_ctime_ns, stat.st_size) for name, stat in stats]

    def first(self) -> Model:
        self._seen = self._signature()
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
            return Model.load(self._spare)

    def newer(self) -> Model | None:
        """The model, if the folder has changed and is sound."""
        if (signature := self._signature()) == self._seen:
            return None
        self._seen = signature
        try:
            return self._load()
        except UserError as error:
            self.problem = str(error)
            log.error("%s; the old model stays in use", error)
            return None

    def _load(self) -> Model:
        manifest, files = disk.read(self._folder)
        model, self.problem = Model.of(manifest, files), ""
        log.info("using the model %s: %d people", self._folder, len(manifest.people))
        spare = self._spare / disk.MANIFEST
        try:
            if not spare.exists() or spare.read_bytes() != files[disk.MANIFEST]:
                self._spare.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                disk.write(self._spare, files)
        except (UserError, OSError) as error:
            log.warning("no spare copy of the model: %s", error)
        return model
