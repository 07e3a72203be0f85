"""From a run's input to the runtime calls that it stands for, by the rules of resuming."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ag_ui import core as ui

from flowkit.authoring.shapes import digest
from flowkit.runtime.runtime import host_for
from flowkit.server.agui import snapshots
from flowkit.server.live import Call
from flowkit.server.site import Visit
from flowkit.state.errors import AlreadyAnswered, Conflict, InvalidInput, InvalidValue, NotFound, TooLarge
from flowkit.state.events import Event
from flowkit.state.views import Conversation, Turn, last_question

_MOST_NEW = 10
_MOST_ENTRIES = 100


class ResumeRequired(Conflict):
    code = "resume_required"


def pending(visit: Visit, conversation: Conversation | None) -> list[ui.Interrupt]:
    if conversation is None or conversation.status == "held":
        return []
    now = host_for(visit.runtime).app.clock()
    approvals = [item for item in conversation.interrupts if item.audience == "customer" and not item.is_overdue(now)]
    if approvals or not (visit.site.agui_questions and conversation.question):
        return list(map(snapshots.for_approval, approvals))
    return [snapshots.for_question(conversation.question)]


async def calls_for(
    visit: Visit, run: ui.RunAgentInput, conversation: Conversation | None, events: Sequence[Event]
) -> list[Call]:
    waiting = {interrupt.id for interrupt in pending(visit, conversation)}
    if run.resume:
        return await _resume(visit, run.thread_id, run.resume, waiting)
    known = {snapshots.message_id(event) for event in events if event.role == "customer"}
    new: list[ui.UserMessage] = []
    for message in reversed(run.messages):
        if not isinstance(message, ui.UserMessage) or message.id in known:
            break
        new.insert(0, message)
    if new and waiting:
        raise ResumeRequired(f"the thread waits on {', '.join(sorted(waiting))}. Answer or cancel each in `resume`.")
    if len(new) > _MOST_NEW:
        raise TooLarge(f"the run has {len(new)} new messages. Send at most {_MOST_NEW}.")
    send = partial(visit.runtime.send, run.thread_id, user_id=visit.caller.user_id)
    seen = _question_seen(run, conversation, events)
    return [
        partial(send, _text(message), message_id=message.id, question_id=_named_in(message.metadata, seen))
        for message in new
    ]


def _question_seen(run: ui.RunAgentInput, conversation: Conversation | None, events: Sequence[Event]) -> str | None:
    """Return the last question in the history that the client has, or else in its state. None if it sent neither."""
    shown = {message.id for message in run.messages if isinstance(message, ui.AssistantMessage)}
    previous = last_shown = 0
    for event in events:
        if event.type == "message":
            if event.role != "customer" and snapshots.reply_id(previous) in shown:
                last_shown = event.seq
            previous = event.seq
    if not last_shown:
        return _named_in(run.state, None)
    return last_question(conversation, [event for event in events if event.seq <= last_shown])


def _named_in(data: object, default: str | None) -> str | None:
    named = data.get("question_id") if isinstance(data, dict) else None
    return named if isinstance(named, str) else default


def _text(message: ui.UserMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    if not all(isinstance(part, ui.TextPart) for part in message.content):
        raise InvalidInput("the bot reads only text. Send the message without its attachments.")
    return "\n".join(part.text for part in message.content if isinstance(part, ui.TextPart))


async def _resume(visit: Visit, thread: str, entries: Sequence[ui.ResumeEntry], waiting: set[str]) -> list[Call]:
    named = {entry.interrupt_id for entry in entries}
    if len(named) < len(entries) or len(entries) > _MOST_ENTRIES:
        raise InvalidInput(f"`resume` must name each interrupt once, and at most {_MOST_ENTRIES}.")
    calls: list[Call] = []
    answers: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if entry.interrupt_id.startswith("ask_") and visit.site.agui_questions:
            calls.append(partial(_respond, visit, thread, entry))
        elif answer := await _answer(visit, thread, entry):
            answers[entry.interrupt_id] = answer
    # One that names none of the open ones is a replay, and changes nothing.
    if named & waiting and (missing := waiting - named):
        raise ResumeRequired(f"`resume` leaves out {', '.join(sorted(missing))}. It must cover every open interrupt.")
    return [*([partial(visit.runtime.answer_many, thread, answers, by=visit.by)] if answers else []), *calls]


async def _answer(visit: Visit, thread: str, entry: ui.ResumeEntry) -> dict[str, Any] | None:
    interrupt = await visit.runtime.interrupt(entry.interrupt_id)
    if interrupt.conversation_id != thread or interrupt.audience != "customer":
        raise NotFound(f"the thread has no interrupt {entry.interrupt_id!r}.")
    if entry.status == "cancelled":
        is_open = interrupt.status == "open" and not interrupt.is_overdue(host_for(visit.runtime).app.clock())
        # A client cannot go on until it has dealt with an interrupt, even one that has lapsed.
        return (
            {"verdict": "deny", "note": "the customer cancelled"} if is_open or interrupt.verdict == "approve" else None
        )
    payload = entry.payload
    if not (isinstance(payload, dict) and isinstance(payload.get("approved"), bool)):
        raise InvalidValue(f"the payload for {interrupt.id} must be an object whose `approved` is true or false.")
    return {"verdict": "approve", "value": payload.get("editedArgs")} if payload["approved"] else {"verdict": "deny"}


async def _respond(visit: Visit, thread: str, entry: ui.ResumeEntry, **options: Any) -> Turn:
    cancelled = entry.status == "cancelled"
    if entry.payload is None and not cancelled:
        raise InvalidValue(f"{entry.interrupt_id} is resolved with no payload. Give one, or cancel it.")
    value = None if cancelled else entry.payload
    # Keyed, so that a short secret in the payload cannot be found again from the id.
    key = f"{entry.interrupt_id[:40]}-{digest([visit.site.access.key.hex(), value])}"
    try:
        return await visit.runtime.respond(
            thread, entry.interrupt_id, value, message_id=key, user_id=visit.caller.user_id, **options
        )
    except AlreadyAnswered:
        if not cancelled:
            raise
        return Turn(conversation_id=thread, status="active", events=[], interrupts=[])
