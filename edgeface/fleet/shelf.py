"""What a hub offers: its model without the trainer's by-products, and its list of forgettings."""

import msgspec

from edgeface.config import Config
from edgeface.errors import ModelError
from edgeface.fleet.messages import Block, Offer, Wish
from edgeface.recognition import manifest, model_folder
from edgeface.store.forgettings import Dated, Forgettings
from edgeface.store.models import Signature, model_id, signature_of


class Shelf:
    """The hub's thread changes it. Any may read `model` and `dates`."""

    def __init__(self, config: Config, forgettings: Forgettings) -> None:
        self.offer: Offer | None = None
        self.model = ""  # its id
        self.dates: list[Dated] = []
        self._config = config
        self._forgettings = forgettings
        self._signature: Signature = ()
        self._manifest = ""
        self._model_files: dict[str, bytes] = {}  # by checksum
        self._list = b""
        self._list_checksum = ""
        self._listed_to: str | None = None

    def refresh(self) -> None:
        """A forgetting rewrites the model and is then listed. So the list is read first, and is never the newer."""
        self.offer = None  # if the list cannot be read, nothing can be vouched for
        if self._forgettings.last() != self._listed_to:
            self._read_forgettings()
        signature = signature_of(self._config.model_folder)
        if signature != self._signature:
            self._signature = signature
            self._read_model()
        self.offer = Offer(self._manifest, self._list_checksum, self._listed_to or "", self._config.history.pictures)

    def drop_clues(self, up_to: str) -> None:
        if self._forgettings.drop_clues(up_to):
            self._listed_to = None
            self.refresh()

    def block(self, wish: Wish, most_bytes: int) -> Block | None:
        file = self._list if wish.file == self._list_checksum else self._model_files.get(wish.file)
        if file is None:
            return None
        return Block(file[wish.offset : wish.offset + most_bytes], len(file))

    def _read_forgettings(self) -> None:
        forgettings = self._forgettings.all()
        self.dates = self._forgettings.dates()
        self._list = msgspec.msgpack.encode(forgettings)
        self._list_checksum = manifest.checksum(self._list)
        self._listed_to = forgettings[-1].id if forgettings else ""

    def _read_model(self) -> None:
        """Without a sound one, the satellites keep theirs. The loader reports a damaged one."""
        try:
            contents, files = model_folder.read(self._config.model_folder)
        except ModelError:
            self.model = ""
            self._manifest = ""
            self._model_files = {}
            return
        self.model = model_id(files[manifest.MANIFEST])
        self._manifest = manifest.checksum(files[manifest.MANIFEST])
        checksums = contents.checksums | {manifest.MANIFEST: self._manifest}
        self._model_files = {checksum: files[name] for name, checksum in checksums.items()}
