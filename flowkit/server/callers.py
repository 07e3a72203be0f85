"""Who is asking."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from flowkit.state.errors import InvalidInput
from flowkit.state.events import Audience
from flowkit.state.text import check_id


@dataclass(frozen=True, slots=True, kw_only=True)
class Caller:
    """What an `authenticate` function returns. Make one with `Caller.staff` or `Caller.customer`."""

    name: str | None = None
    user_id: str | None = None
    conversation_id: str | None = None
    expires_at: datetime | None = None
    """Their streams end then."""

    def __post_init__(self) -> None:
        given = {what: getattr(self, what) for what in ("name", "user_id", "conversation_id")}
        for what, value in given.items():
            if value is not None:
                check_id(f"caller's {what}", value)
        if (self.name is None) == (self.user_id is None and self.conversation_id is None):
            raise InvalidInput("a caller is staff, with a name, or a customer, with a user_id or a conversation_id.")
        if self.name == "customer":
            raise InvalidInput("in the record of who answered, 'customer' means the customer. Choose another name.")
        if self.expires_at is not None and self.expires_at.utcoffset() is None:
            raise InvalidInput("expires_at must be an aware datetime.")

    @classmethod
    def staff(cls, name: str, *, expires_at: datetime | None = None) -> Self:
        """May do everything. `name` is recorded as who did it."""
        return cls(name=name, expires_at=expires_at)

    @classmethod
    def customer(
        cls, *, user_id: str | None = None, conversation_id: str | None = None, expires_at: datetime | None = None
    ) -> Self:
        """Reaches that one conversation, or with only a `user_id`, new ones and those that the user owns."""
        return cls(user_id=user_id, conversation_id=conversation_id, expires_at=expires_at)

    @property
    def is_staff(self) -> bool:
        return self.name is not None

    @property
    def audience(self) -> Audience:
        return "staff" if self.is_staff else "customer"
