"""Bringing the hub's model onto a satellite."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import msgspec

from edgeface.config import Config
from edgeface.errors import ModelError, UserError
from edgeface.fleet.memory import Memory
from edgeface.household.lock import locked
from edgeface.recognition import manifest, model_folder
from edgeface.recognition.manifest import MANIFEST, Files, Manifest
from edgeface.recognition.model import Model
from edgeface.store.forgettings import digest_of
from edgeface.store.models import Signature, signature_of, sound_manifest
from edgeface.store.roles import OWN_MODEL
from edgeface.vision.network import SHIPPED


class UnfitError(Exception):
    """Fetching this model again would not help."""


class Intake:
    def __init__(self, config: Config, memory: Memory) -> None:
        self._config = config
        self._memory = memory
        self._signature: Signature = ()
        self._installed = ""

    def installed(self) -> str:
        """The checksum of the manifest on disk; nothing unless its model is whole. It is cheap."""
        signature = signature_of(self._config.model_folder)
        if signature != self._signature:
            folder = model_folder.locate(self._config.model_folder)
            self._installed = manifest.checksum((folder / MANIFEST).read_bytes()) if sound_manifest(folder) else ""
            self._signature = signature
        return self._installed

    def take(self, offered: str, fetch: Callable[[str], bytes]) -> None:
        """`fetch` gives the file with a checksum. Only files that this device lacks are fetched."""
        files = {MANIFEST: fetch(offered)}
        contents = _readable(files[MANIFEST])
        self._check_nobody_returns(contents)
        for name, checksum in contents.checksums.items():
            files[name] = self._at_hand(name, checksum) or fetch(checksum)
        try:
            Model.of(contents, files)
        except UserError as error:
            raise UnfitError(f"it does not load here ({error}); give both the same version of edgeface") from error
        with locked(self._config):
            self._set_own_model_aside()
            model_folder.write(self._config.model_folder, files)
        enrolled = {digest_of(person.id) for person in contents.people}
        gone = self._memory.now.gone
        self._memory.change(gone={person: last for person, last in gone.items() if person not in enrolled})

    def _check_nobody_returns(self, contents: Manifest) -> None:
        unknown_to_hub = self._memory.now.unknown_to_hub
        returning = [person.name for person in contents.people if digest_of(person.id) in unknown_to_hub]
        if returning:
            raise UnfitError(
                f"it holds {', '.join(returning)}, whom this household has forgotten, "
                "so the hub may be from an older backup; forget them on the hub again"
            )

    def _at_hand(self, name: str, checksum: str) -> bytes | None:
        """The networks seldom change, and are mostly the shipped ones."""
        for folder in (model_folder.locate(self._config.model_folder), SHIPPED):
            with contextlib.suppress(OSError):
                content = (folder / name).read_bytes()
                if manifest.checksum(content) == checksum:
                    return content
        return None

    def _set_own_model_aside(self) -> None:
        """Once. Its people may have no photos anywhere."""
        if self._memory.now.has_set_model_aside:
            return
        own = model_folder.locate(self._config.model_folder)
        aside = self._config.state / OWN_MODEL
        if sound_manifest(own) and not aside.exists():
            model_folder.write(aside, _files_in(own))
        self._memory.change(has_set_model_aside=True)


def _readable(manifest_file: bytes) -> Manifest:
    try:
        return model_folder.parse_manifest(manifest_file, "of the hub")
    except (ModelError, ValueError, msgspec.DecodeError) as error:
        raise UnfitError("this device cannot read it; upgrade edgeface here") from error


def _files_in(folder: Path) -> Files:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name in manifest.NAMES}
