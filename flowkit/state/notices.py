"""The wording of the notices that tell staff about an interrupt."""

from flowkit.state.interrupts import Interrupt
from flowkit.state.text import brief

OUTCOME_LABELS = {
    "went_through": "It went through",
    "substitute": "It went through, with this result",
    "did_not_happen": "It did not go through",
    "retry": "Run it again",
    "skip": "Go on without it",
}
"""The labels that tell staff what each verdict means for a tool call whose outcome is unknown."""

_VALUE_LENGTH = 300
_HEADINGS = {
    "handoff": "needs a person",
    "approval": "needs an approval",
    "input": "has a question for staff",
    "delivery": "has an undelivered message",
}


def heading(interrupt: Interrupt) -> str:
    return f"Conversation {interrupt.conversation_id} {_HEADINGS.get(interrupt.kind, 'needs a verdict')}"


def particulars(interrupt: Interrupt) -> list[str]:
    """Return the interrupt's details, each kept to one line so that a customer's text cannot pose as another line."""
    lines = [f"Summary: {interrupt.summary}"] if interrupt.summary else []
    if interrupt.queue:
        lines.append(f"Queue: {interrupt.queue}")
    if interrupt.tool:
        lines.append(f"Call: {interrupt.tool} {brief(interrupt.arguments, _VALUE_LENGTH)}")
    if interrupt.flow:
        lines.append(f"Flow: {interrupt.flow}")
        lines += [f"  {name} = {brief(value, _VALUE_LENGTH)}" for name, value in interrupt.values.items()]
    return [one_line(line) for line in lines]


def recent(interrupt: Interrupt) -> list[str]:
    lines = [one_line(f"  {message['role']}: {message['text']}") for message in interrupt.recent]
    return ["Recent messages:", *lines] if lines else []


def notice(interrupt: Interrupt) -> str:
    first = one_line(f"{heading(interrupt)}: {interrupt.message}")
    last = f"Interrupt {interrupt.id} takes: {', '.join(interrupt.verdicts)}"
    return "\n".join([first, *particulars(interrupt), *recent(interrupt), last])


def one_line(text: str) -> str:
    return " ".join(text.splitlines())
