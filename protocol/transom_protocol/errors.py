"""Errors whose message is meant for the user, as one line that names the cause."""


class TransomError(Exception):
    """Base of every error that is not a bug in Transom."""


class InputError(TransomError):
    """One input (a file, a message, a face) is unusable; the others may be fine. Exit code 1."""


class UsageError(TransomError):
    """The command or its configuration is wrong, so nothing was done. Exit code 2."""
