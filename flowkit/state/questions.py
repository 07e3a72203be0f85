"""Which question a customer has seen, for the clients that must name it when they send a message."""

from collections.abc import Sequence

from flowkit.state.events import Event
from flowkit.state.views import Conversation, question_id


def last_question(conversation: Conversation | None, events: Sequence[Event]) -> str:
    """Return the id of the last question among these events, or "" if there is none."""
    # An open question that an earlier version asked has an id, which its event lacks.
    open_id = conversation.question.id if conversation and conversation.question else None
    for event in reversed(events):
        if event.question_id or question_id(event.seq) == open_id:
            return question_id(event.seq)
    return ""
