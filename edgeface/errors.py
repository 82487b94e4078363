"""The exceptions that users see. Each message names the cause and the remedy."""


class UserError(Exception):
    """A mistake in what the user gave."""


class ImageError(UserError):
    """A photo or a frame that cannot be used."""


class ModelError(UserError):
    """A model folder that is missing, damaged, too new, or cannot be written."""


class OptionError(UserError):
    """A training option that is invalid, or does not go with another."""
