"""A JPEG that lacks its end marker, as some phones and cameras write it, made readable if its pixels are whole."""

import re

_END = b"\xff\xd9"
_START_OF_SCAN = 0xDA
_BASELINE_FRAMES = (0xC0, 0xC1)
_PROGRESSIVE_FRAME = 0xC2
_COEFFICIENTS = 64  # of each block
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # within a scan, the excepted bytes are data
# The decoder reads this far past the last pixel. An end marker instead would make it paint what is missing grey.
_LOOKAHEAD = bytes(16)
_FILLERS = (bytes(256), b"\xa5" * 256)  # a whole scan never reads them; a cut one takes them for pixels


def with_clean_ends(content: bytes) -> list[bytes]:
    """The file up to the end of its last scan, closed in ways that all decode alike only if that scan is whole.

    There are none if a scan is missing.
    """
    missing: set[tuple[int, int]] = set()  # pairs of a colour component and a coefficient
    scans = 0
    position = 2  # after the start marker
    while marker := _MARKER.search(content, position):
        kind = marker.group()[1]
        length = int.from_bytes(content[marker.end() : marker.end() + 2])
        position = marker.end() + length
        if position > len(content):
            return []
        header = content[marker.end() + 2 : position]
        if kind in (*_BASELINE_FRAMES, _PROGRESSIVE_FRAME):
            missing = {(component, index) for component in header[6::3] for index in range(_COEFFICIENTS)}
        if kind != _START_OF_SCAN:
            continue
        scans += 1
        missing -= _completed_by(header)
        if not missing:
            trailer = _MARKER.search(content, position)
            pixels = content[: trailer.start()] if trailer else content
            if scans == 1:
                return [pixels + _LOOKAHEAD]
            return [pixels + filler + _END for filler in _FILLERS]  # several scans give no pixel before the marker
    return []


def _completed_by(scan_header: bytes) -> set[tuple[int, int]]:
    """The coefficients whose last bit this scan gives."""
    first, last, bits = scan_header[-3:]
    bits_still_to_come = bits & 0x0F
    if bits_still_to_come:
        return set()
    return {(component, index) for component in scan_header[1:-3:2] for index in range(first, last + 1)}
