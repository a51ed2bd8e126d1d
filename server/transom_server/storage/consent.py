"""No one is enrolled without a record of their consent, and a date when it ends."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Self

from transom_protocol.errors import InputError
from transom_protocol.names import clean
from transom_server.storage.schema import now

DEFAULT_TERM = timedelta(days=365)
WARNING = timedelta(days=30)
GRACE = timedelta(days=30)
"""From an expiry to the erasure, in running time: see `clock`."""
MAX_TEXT_LENGTH = 2000


@dataclass(frozen=True)
class Consent:
    text: str
    """How it was given: the reference of a signed form, say."""
    expires_at: datetime
    given_at: datetime = field(default_factory=now)

    @classmethod
    def given(cls, text: str, expires_at: datetime | None = None) -> Self:
        """Consent from now on, checked. It lasts a year unless told otherwise."""
        if expires_at and expires_at <= now():
            raise InputError(f"the consent's expiry, {expires_at:%Y-%m-%d}, is in the past")
        one_line = " ".join(text.split())
        return cls(clean(one_line, "consent", MAX_TEXT_LENGTH), expires_at or now() + DEFAULT_TERM)

    def as_columns(self) -> dict[str, object]:
        return {"consent": self.text, "consented_at": self.given_at, "expires_at": self.expires_at}

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= now()

    @property
    def expires_soon(self) -> bool:
        return self.expires_at - now() <= WARNING
