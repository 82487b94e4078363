"""Lone pictures, from a URL or a topic, as frames."""

import http.client
import io
import time
import urllib.error
import urllib.request
from urllib.parse import unquote, urlsplit

from edgeface.cameras.decoder import TIMEOUT_S
from edgeface.errors import UserError
from edgeface.vision import photos
from edgeface.vision.frames import Frame, is_black

MOST_IMAGE_BYTES = 32_000_000  # more than any camera's picture, and a bound on an answer that never ends
STILL_PX = 1280  # a larger picture is reduced towards this long side, since every one is searched whole
JPEG_START = b"\xff\xd8"


def still_frame(image: bytes) -> Frame:
    """The contents of an image file as a frame of this moment."""
    try:
        pixels, _ = photos.read(io.BytesIO(image), STILL_PX)
    except UserError as error:
        raise UserError(f"its picture is {error}") from error
    return Frame(pixels, time.monotonic(), still=True, black=is_black(pixels))


def fetch_image(address: str) -> bytes | None:
    """The image at a URL, which may hold a login; None if it answers with something else, such as a stream."""
    url, opener = _without_login(address)
    try:
        with opener.open(url, timeout=TIMEOUT_S) as response:
            is_labelled = response.headers.get_content_maintype() == "image"
            if is_labelled or response.peek(len(JPEG_START)).startswith(JPEG_START):
                return response.read(MOST_IMAGE_BYTES)
            return None
    except urllib.error.HTTPError as error:
        raise UserError(f"it answered HTTP {error.code}; check the path and the login") from None
    except OSError as error:
        reason = getattr(error, "reason", error)
        raise UserError(f"cannot reach it ({reason}); check the address") from None
    except (http.client.HTTPException, ValueError) as error:  # their messages can quote the URL
        raise UserError(f"the request failed ({type(error).__name__}); check the address") from None


def _without_login(address: str) -> tuple[str, urllib.request.OpenerDirector]:
    """The bare URL, and an opener that gives the login in whichever way the camera asks for it."""
    parts = urlsplit(address)
    _, _, host_and_port = parts.netloc.rpartition("@")
    url = parts._replace(netloc=host_and_port).geturl()
    logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    if parts.username:
        logins.add_password(None, url, unquote(parts.username), unquote(parts.password or ""))
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),  # a proxy from the environment has no business seeing the camera
        urllib.request.HTTPDigestAuthHandler(logins),
        urllib.request.HTTPBasicAuthHandler(logins),
    )
    return url, opener
