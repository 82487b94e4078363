"""What an uploaded file is. Only its header is read here; the trainer decodes it."""

import hashlib
import io
import tempfile
from pathlib import Path

from edgeface.vision import photos, videos

_SUFFIXES = {"JPEG": "jpg", "MPO": "jpg", "HEIF": "heic", "PPM": "pgm"}  # where Pillow's name is not the suffix
_DIGEST_CHARS = 12  # enough that two photos of a person never share a name


def name_for(content: bytes | bytearray) -> str:
    """Refuses what is neither a photo nor a video within the limits."""
    return stem_for(content) + _suffix_for(content)


def stem_for(content: bytes | bytearray) -> str:
    """The same file gets the same name, and so is stored once however often it is sent."""
    return f"upload {hashlib.sha256(content).hexdigest()[:_DIGEST_CHARS]}"


def _suffix_for(content: bytes | bytearray) -> str:
    video_suffix = videos.suffix_for(bytes(content[:12]))
    if video_suffix:
        with tempfile.NamedTemporaryFile() as file:
            file.write(content)
            file.flush()
            videos.check(Path(file.name))
        return video_suffix
    with photos.opened(io.BytesIO(content)) as image:
        kind = str(image.format)
    return "." + _SUFFIXES.get(kind, kind.lower())
