"""A conversation in AG-UI's terms: its messages, and what it waits on."""

import json
from collections.abc import Sequence
from typing import Any

from ag_ui import core as ui

from flowkit.runtime.runtime import Runtime
from flowkit.state.events import Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.views import Conversation, OpenQuestion

MOST_EVENTS = 2_000
"""A snapshot of the messages goes back this far."""


async def recent_events(runtime: Runtime, conversation: Conversation | None) -> list[Event]:
    if conversation is None:
        return []
    return await runtime.events(conversation.id, after=max(0, conversation.seq - MOST_EVENTS))


def message_id(said: Event) -> str:
    return str(said.data.get("message_id", f"said-{said.seq}"))


def reply_id(previous: int) -> str:
    """By the message before it, as a reply's own number is not known while it is being written."""
    return f"after-{previous}"


def metadata_of(said: Event) -> dict[str, Any] | None:
    return {"question_id": said.question_id} if said.question_id else None


async def messages_in(runtime: Runtime, events: Sequence[Event]) -> list[Any]:
    messages: list[Any] = []
    previous, calls = 0, {}
    for event in events:
        if event.role == "customer":
            messages.append(ui.UserMessage(id=message_id(event), content=event.text))
        elif event.type == "message":
            name = event.data.get("by", "operator") if event.role == "operator" else None
            messages.append(
                ui.AssistantMessage(id=reply_id(previous), content=event.text, name=name, metadata=metadata_of(event))
            )
        elif is_approval(event):
            interrupt = await runtime.interrupt(event.data["interrupt_id"])
            calls[interrupt.id] = call_id = str(interrupt.tool_call_id)
            function = ui.FunctionCall(name=str(interrupt.tool), arguments=json.dumps(interrupt.arguments))
            messages.append(
                ui.AssistantMessage(id=interrupt.id, tool_calls=[ui.ToolCall(id=call_id, function=function)])
            )
        elif result := result_in(event, calls):
            messages.append(
                ui.ToolMessage(id=result.message_id, tool_call_id=result.tool_call_id, content=result.content)
            )
        previous = event.seq if event.type == "message" else previous
    return messages


def is_approval(event: Event) -> bool:
    return event.type == "interrupt" and event.audience == "customer"


def result_in(event: Event, calls: dict[str, str]) -> ui.ToolCallResultEvent | None:
    """`calls` are the ids of those that await one, by interrupt. What a tool returned is for staff."""
    if event.type == "answered" and event.data.get("verdict") != "approve":
        key, status = event.data["interrupt_id"], "denied" if event.status == "answered" else event.status
    elif event.type == "tool_result" and event.status != "partial":
        key = next((key for key, call_id in calls.items() if call_id == event.tool_call_id), "")
        status = event.status if event.status in ("ok", "unknown") else "failed"
    else:
        return None
    if (call_id := calls.pop(key, None)) is None:
        return None
    content = json.dumps({"status": status})
    return ui.ToolCallResultEvent(message_id=f"{key}-result", tool_call_id=call_id, content=content, role="tool")


def for_approval(interrupt: Interrupt) -> ui.Interrupt:
    edits = dict(interrupt.response_schema or {})
    shared = {"$defs": edits.pop("$defs")} if "$defs" in edits else {}
    # That the schema has editedArgs is what tells a client to offer editing.
    editable = any("const" not in schema for schema in edits.get("properties", {}).values())
    properties = {"approved": {"type": "boolean"}, **({"editedArgs": edits} if editable else {})}
    return ui.Interrupt(
        id=interrupt.id,
        reason="tool_call",
        message=interrupt.message,
        tool_call_id=interrupt.tool_call_id,
        response_schema={"type": "object", "properties": properties, "required": ["approved"], **shared},
        expires_at=interrupt.expires_at.isoformat() if interrupt.expires_at else None,
    )


def for_question(question: OpenQuestion) -> ui.Interrupt:
    reason = "confirmation" if question.kind == "confirm" else "input_required"
    return ui.Interrupt(id=question.id, reason=reason, message=question.text, response_schema=question.response_schema)
