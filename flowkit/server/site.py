"""What the routes of one app share, and the rules of who may reach what."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, Path
from starlette.requests import HTTPConnection

from flowkit.runtime.host import Customer, Sent
from flowkit.runtime.runtime import Runtime, host_for
from flowkit.server import bodies, errors
from flowkit.server.access import Access
from flowkit.server.callers import Caller
from flowkit.server.errors import Forbidden, Unauthorized
from flowkit.server.limits import Limits, Rates, Streams
from flowkit.server.live import Call
from flowkit.server.sessions import Session
from flowkit.state.deliveries import channel_in
from flowkit.state.errors import NotFound
from flowkit.state.events import Event, visible
from flowkit.state.interrupts import Interrupt
from flowkit.state.text import check_conversation_id
from flowkit.state.views import Conversation

VISIT = "flowkit.visit"
"""Where the gate leaves it in the ASGI scope."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Site:
    runtime: Runtime
    access: Access
    limits: Limits
    rates: Rates
    streams: Streams
    origins: frozenset[str]
    anonymous: bool
    agui_questions: bool

    @property
    def store_name(self) -> str:
        return host_for(self.runtime).store_name

    def describe(self, error: Exception) -> dict[str, Any]:
        return errors.describe(error, self.store_name)


@dataclass(frozen=True, slots=True)
class Visit:
    """One caller at one site."""

    site: Site
    caller: Caller
    session: Session | None = None
    """Set if the caller came with the desk's cookie."""

    @property
    def runtime(self) -> Runtime:
        return self.site.runtime

    @property
    def by(self) -> str:
        return self.caller.name or "customer"

    def require_staff(self) -> None:
        if not self.caller.is_staff:
            raise Forbidden("this is for staff. Send a staff key.")

    async def require_signed_in(self) -> None:
        if self.session and await self.site.access.sessions.has_ended(self.session):
            raise Unauthorized("you have signed out. Sign in again.")

    def watch_for_sign_out(self) -> list[asyncio.Task[None]]:
        """Start a task that ends when the caller signs out, if they have a session. The stream must cancel it."""
        return [asyncio.create_task(self.site.access.sessions.wait_for_end(self.session))] if self.session else []

    async def admit(self, conversation_id: str) -> bool:
        """Raises unless the caller may reach the conversation. False if another user could yet come to own it."""
        caller = self.caller
        check_conversation_id(conversation_id)
        if caller.conversation_id not in (None, conversation_id):
            raise _not_yours()
        # Or a customer could begin one in the name of somebody else's phone.
        if (
            not (caller.is_staff or caller.conversation_id)
            and channel_in(conversation_id) in host_for(self.runtime).channels
        ):
            raise _not_yours()
        if caller.user_id is not None and (found := await self.find(conversation_id)):
            # A token that names the conversation is the host's word that this user may have it.
            unclaimed = found.user_id is None and caller.conversation_id is not None
            if found.user_id != caller.user_id and not unclaimed:
                raise _not_yours()
            return not unclaimed
        return caller.user_id is None

    async def start_of(self, conversation_id: str, after: int | None) -> int:
        """Where to follow from, by default the end. Past the end is a place in one that has been forgotten."""
        latest = found.seq if (found := await self.find(conversation_id)) else 0
        return latest if after is None else after if after <= latest else 0

    async def own_interrupt(self, conversation_id: str, key: str) -> str:
        """The id of a customer's approval, which `key` may name by its tool call. A call can have staff's too."""
        if not key.startswith("call_"):
            return (await self.interrupt(key)).id
        for event in reversed(await self.runtime.events(conversation_id, audience="customer")):
            if event.type == "interrupt" and event.tool_call_id == key:
                return str(event.data["interrupt_id"])
        raise Forbidden("that call has no approval of yours.")

    async def find(self, conversation_id: str) -> Conversation | None:
        try:
            return await self.runtime.conversation(conversation_id)
        except NotFound:
            return None

    async def interrupt(self, interrupt_id: str) -> Interrupt:
        interrupt = await self.runtime.interrupt(interrupt_id)
        await self.admit(interrupt.conversation_id)
        if not self.caller.is_staff and interrupt.audience != "customer":
            raise Forbidden("that interrupt is for staff.")
        return interrupt

    async def watch(self, conversation_id: str, after: int) -> AsyncGenerator[Event, None]:
        """Every event, for the caller to filter."""
        checked = False
        async with aclosing(self.runtime.watch(conversation_id, after=after)) as events:
            async for event in events:
                checked = checked or await self.admit(conversation_id)
                yield event

    def sees(self, event: Event) -> bool:
        return visible(event, self.caller.audience)

    def sending(self, conversation_id: str, message: bodies.Message, message_id: str | None) -> Call:
        """Staff may say whom they relay for."""
        if not self.caller.is_staff and message.user_id not in (None, self.caller.user_id):
            raise Forbidden("a customer's user_id comes from their token. Leave it out.")
        customer = Customer(self.caller.user_id or message.user_id, message.locale, message.timezone)
        sent = Sent(message.text, message_id, message.question_id, customer)
        following = [Sent(other.text, other.id, other.question_id, customer) for other in message.following]
        return partial(host_for(self.runtime).send, conversation_id, sent, following)

    def answering(self, interrupt_id: str, answer: bodies.Answer) -> Call:
        self.check_notes(answer)
        if answer.force and not self.caller.is_staff:
            raise Forbidden("force is for staff. Leave it out.")
        given = {"value": answer.value, "note": answer.note, "sticky": answer.sticky, "force": answer.force}
        return partial(self.runtime.answer, interrupt_id, answer.verdict, **given, by=self.by)

    def check_notes(self, *answers: bodies.Verdict | bodies.Answers) -> None:
        """A note can reach a model, and would get there past the guards."""
        if not self.caller.is_staff and any(answer.note is not None for answer in answers):
            raise Forbidden("a note is for staff. Leave it out.")


def _not_yours() -> Forbidden:
    return Forbidden("that conversation is somebody else's.")


async def _anyone(connection: HTTPConnection) -> Visit:
    visit: Visit = connection.scope[VISIT]
    return visit


async def _staff(connection: HTTPConnection) -> Visit:
    visit: Visit = connection.scope[VISIT]
    visit.require_staff()
    return visit


async def _conversation_id(connection: HTTPConnection, conversation_id: Annotated[str, Path()]) -> str:
    await connection.scope[VISIT].admit(conversation_id := unquote(conversation_id))
    return conversation_id


Anyone = Annotated[Visit, Depends(_anyone)]
Staff = Annotated[Visit, Depends(_staff)]
ConversationId = Annotated[str, Depends(_conversation_id)]
"""From the path, once the caller is known to have the right to it."""
