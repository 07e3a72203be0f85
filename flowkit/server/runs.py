"""Running a flow with nobody there."""

import secrets
from typing import Any

from flowkit.authoring.shapes import digest
from flowkit.state.views import Turn


def new_conversation_id(flow: str, key: str | None) -> str:
    """The same for the same key, so that a repeat finds the first run."""
    return f"run-{secrets.token_hex(12) if key is None else digest([flow, key])}"


def outcome_of(flow: str, turn: Turn) -> dict[str, Any]:
    ends = [event.data for event in turn.events if event.type == "flow_ended" and event.data["flow"] == flow]
    if ends:
        return {"outcome": ends[0]["status"], "result": ends[0].get("result")}
    if opened := {event.data["kind"] for event in turn.events if event.type == "interrupt"}:
        return {"outcome": "held" if "handoff" in opened else "waiting", "result": None}
    # A start for later leaves only a note, and a flow that stops with no interrupt has put a question.
    return {"outcome": "asking" if turn.text else "scheduled", "result": None}
