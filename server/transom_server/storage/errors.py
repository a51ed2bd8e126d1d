"""How storage says no."""

from transom_protocol.errors import InputError, TransomError


class StorageError(TransomError):
    """The database is locked, lost, full, corrupt or too new. A transaction is never half done."""


class NotFound(InputError):
    """No such person, camera or token."""


class Conflict(InputError):
    """The name or key is taken."""
