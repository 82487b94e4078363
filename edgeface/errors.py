"""The one exception that users see."""


class UserError(Exception):
    """A mistake in what the user gave. The message names the cause and the remedy."""
