"""What a turn puts in the outbox."""

import secrets
from collections.abc import Iterator, Sequence

from flowkit.engine.turn import TurnState
from flowkit.state.codec import adapter
from flowkit.state.deliveries import Delivery
from flowkit.state.events import Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.text import brief, shorten

_VALUE_LENGTH = 300
_HEADINGS = {"handoff": "needs a person", "approval": "needs an approval", "input": "has a question for staff"}


def deliveries_for(turn: TurnState, events: Sequence[Event], *, own: bool) -> Iterator[Delivery]:
    """In a customer's `own` turn, the bot's words go back to the caller instead."""
    for event in events:
        if event.type == "message" and not own:
            yield from for_customer(event)
        elif event.type == "interrupt" and event.data["interrupt_id"] in turn.to_notify:
            interrupt = turn.changed[event.data["interrupt_id"]]
            yield Delivery(
                id=_new_id(),
                conversation_id=event.conversation_id,
                audience="staff",
                text=notice(interrupt),
                interrupt=interrupt,
            )


def for_customer(event: Event) -> Iterator[Delivery]:
    # "One moment" is no use when it arrives together with the result.
    if event.role in ("bot", "operator") and not event.interim:
        yield Delivery(
            id=_new_id(),
            conversation_id=event.conversation_id,
            audience="customer",
            text=event.text,
            role=event.role or "bot",
            choices=tuple(event.choices),
        )


async def park_delivery(turn: TurnState, delivery: Delivery, why: str) -> None:
    """Into the inbox, and out of the way of those behind it. Staff get no notice, which could only fail as well."""
    turn.open_interrupt(
        "delivery",
        shorten(
            f"A message for {'staff' if delivery.audience == 'staff' else 'the customer'} was not delivered: {why}",
            2000,
        ),
        notify=False,
        verdicts=("retry", "skip"),
        arguments=adapter(Delivery).dump_python(delivery, mode="json", exclude_defaults=True),
    )


def notice(interrupt: Interrupt) -> str:
    heading = _HEADINGS.get(interrupt.kind, "needs a verdict")
    lines = [f"Conversation {interrupt.conversation_id} {heading}: {interrupt.message}"]
    if interrupt.queue:
        lines.append(f"Queue: {interrupt.queue}")
    if interrupt.tool:
        lines.append(f"Call: {interrupt.tool} {brief(interrupt.arguments, _VALUE_LENGTH)}")
    if interrupt.flow:
        lines.append(f"Flow: {interrupt.flow}")
        lines += [f"  {name} = {brief(value, _VALUE_LENGTH)}" for name, value in interrupt.values.items()]
    if interrupt.recent:
        lines.append("Recent messages:")
        lines += [f"  {message['role']}: {message['text']}" for message in interrupt.recent]
    lines.append(f"Interrupt {interrupt.id} takes: {', '.join(interrupt.verdicts)}")
    # One line each, so that nothing a customer wrote can pass for a line of the notice.
    return "\n".join(" ".join(line.splitlines()) for line in lines)


def _new_id() -> str:
    return f"dlv_{secrets.token_hex(12)}"
