"""Writing a small file all or nothing."""

from pathlib import Path


def write_whole(path: Path, content: bytes | bytearray, mode: int = 0o666) -> None:
    """After a kill or on a full disk the file is the old one or the new one. The umask narrows `mode`."""
    partial = path.with_name(f".{path.name}.new")  # hidden, so the trainer passes it by
    try:
        partial.touch(mode=mode)
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
