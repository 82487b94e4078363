"""How long a camera is waited for, and its failures in words. No message holds an address, or a piece of one."""

import av
import cv2

from edgeface.errors import UserError

TIMEOUT_S = 5  # between two packets of a running stream
FIRST_PICTURE_S = 30  # a battery doorbell takes up to 15 s to wake, and its keyframes may be 12 s apart
RETRY_S = 2  # after a failure: soon enough to miss little, and no burden on a camera that is starting
LOGIN_RETRY_S = 600  # some cameras lock an address out after five failed logins
STALLED = "the stream stalled"
ENDED = "the stream ended"


class LoginError(UserError):
    def __init__(self) -> None:
        super().__init__(
            f"it refused the login; check `username` and `password`. The next try is in {LOGIN_RETRY_S // 60} minutes, "
            "so that it does not lock this device out"
        )


def no_picture() -> UserError:
    return UserError(f"no picture came in {FIRST_PICTURE_S} s; check that it sends video, with a keyframe every 2 s")


def opening_failure(error: av.FFmpegError) -> UserError:
    """Of a URL. The error's own text is left out, since it quotes the address."""
    match error:
        case av.HTTPUnauthorizedError() | av.HTTPForbiddenError():
            return LoginError()
        case av.HTTPNotFoundError():
            return UserError("it has no such stream; check the path")
        case av.ExitError():
            return no_picture()
        case av.InvalidDataError():
            return UserError("what it sends is no video; check the address and the path")
    return UserError(f"cannot open it ({error.strerror}); check the address, path, login and network")


def cause_of(error: Exception) -> str:
    """An unforeseen error's text is left out, since it may quote an address with its password."""
    if isinstance(error, UserError | cv2.error):
        return str(error)
    return f"reading it failed unexpectedly, with a {type(error).__name__}"


def pause_after(error: Exception) -> float:
    return LOGIN_RETRY_S if isinstance(error, LoginError) else RETRY_S
