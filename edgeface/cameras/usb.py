"""A USB camera, through Video4Linux."""

import errno

import av
from av.container import InputContainer

from edgeface.cameras.packets import Packets, live_packets
from edgeface.config_camera import CameraSettings
from edgeface.errors import UserError

RATE = 10  # frames a second: all that are looked at. The driver takes the nearest that it has, as it does the size.
COMPRESSED_SIZE = "1280x720"  # faces twice as wide as at 640x480, for a tenth of USB 2's bandwidth
RAW_SIZE = "640x480"  # uncompressed, a larger picture fills it
_FFMPEG_NAMES = {"mjpeg": "mjpeg", "yuyv": "yuyv422", "h264": "h264"}


def usb_packets(settings: CameraSettings) -> Packets:
    with _open(settings) as container:
        yield from live_packets(container, copied=True)


def _requests(settings: CameraSettings) -> list[dict[str, str]]:
    """What to ask of the camera, best first."""
    if settings.format != "auto":
        size = RAW_SIZE if settings.format == "yuyv" else COMPRESSED_SIZE
        requests = [{"input_format": _FFMPEG_NAMES[settings.format], "video_size": settings.size or size}]
    else:
        compressed = {"input_format": "mjpeg", "video_size": settings.size or COMPRESSED_SIZE}
        any_format = {"video_size": settings.size or RAW_SIZE}
        requests = [compressed, any_format]
    at_our_rate = [request | {"framerate": str(RATE)} for request in requests]
    return at_our_rate + requests  # a driver that has no rates refuses one


def _open(settings: CameraSettings) -> InputContainer:
    device = f"/dev/video{settings.address}" if settings.address.isdecimal() else settings.address
    for request in _requests(settings):
        try:
            return av.open(device, "r", format="v4l2", options=request | {"probesize": "32"})
        except FileNotFoundError:
            raise UserError("there is no such device; plug it in, or see /dev/v4l/by-id/") from None
        except PermissionError:
            raise UserError("this user may not open it; add the user to the video group") from None
        except av.FFmpegError as error:
            if error.errno == errno.EBUSY:
                raise UserError("another program is using it; stop that one") from None
            reason = error.strerror
    raise UserError(f"it gives no video ({reason}); check `format` and `size` against v4l2-ctl --list-formats-ext")
