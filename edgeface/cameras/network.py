"""RTSP, and any other URL that FFmpeg reads itself."""

import os
from pathlib import Path

import av

from edgeface.cameras import failures, tls
from edgeface.cameras.packets import Packets, live_packets

# By default FFmpeg studies 5 s of a stream before it hands over the first packet.
QUICK_START = {"analyzeduration": "500000", "max_ts_probe": "10", "fpsprobesize": "3"}
# RTSP describes its streams beforehand. UDP loses packets, and sound would be read for nothing.
_RTSP = {"rtsp_transport": "tcp", "allowed_media_types": "video", "probesize": "32"}


def stream_packets(address: str, ca_file: Path | None) -> Packets:
    options = QUICK_START | {"http_proxy": "none"} | (_RTSP if address.startswith("rtsp") else {})
    if tls.uses_tls(address):
        options |= tls.trust_for(address, ca_file).ffmpeg_options
    try:
        container = av.open(address, "r", options=options, timeout=(failures.FIRST_PICTURE_S, failures.TIMEOUT_S))
    except av.FFmpegError as error:
        raise failures.opening_failure(error) from None
    with container:
        yield from live_packets(container)


def bypass_proxy() -> None:
    """A proxy has no business seeing a camera. Before any thread starts, in a process that is edgeface's own.

    FFmpeg's RTSP passes no such option on to its TLS, so only the environment can say it.
    """
    os.environ["no_proxy"] = "*"
