"""The error that a user can fix."""


class InputError(ValueError):
    """A file, setting or request cannot be used. The message names the cause and the fix."""
