"""What staff can type to deal with an item in the inbox."""

import json

from flowkit.cli.common import command_line
from flowkit.cli.output import print_labelled
from flowkit.runtime.runtime import Runtime
from flowkit.state.interrupts import Interrupt

_MEANINGS = {
    "went_through": "It went through",
    "substitute": "It went through, with this result",
    "did_not_happen": "It did not go through",
    "retry": "Run it again",
    "skip": "Go on without it",
    "end_stream": "Keep the part that came",
    "fail": "Hand it to a person",
}


def commands_for(runtime: Runtime, item: Interrupt) -> dict[str, str | None]:
    """Return the commands by label. Those that settle an unknown outcome are left to `print_doubt`."""
    if item.kind == "handoff":
        this_hold = "--interrupt-id", item.id
        return {
            "to reply": command_line(runtime, "reply", item.conversation_id, "TEXT", options=this_hold),
            "to resume": command_line(runtime, "resume", item.conversation_id, options=this_hold),
        }
    return {} if item.unknown_outcome else {verdict: _answering(runtime, item, verdict) for verdict in item.verdicts}


def print_doubt(runtime: Runtime, item: Interrupt, indent: str = "", *, err: bool = False) -> None:
    """Say that an outcome is unknown, and how to settle it."""
    lines = [f"The outcome is unknown. It stays in the inbox until somebody says whether {item.tool} went through."]
    commands = {_MEANINGS[name]: _answering(runtime, item, name) for name in _MEANINGS if name in item.verdicts}
    if any(commands.values()):
        lines.append("Look in the system that it calls, and then run one of these:")
        lines += [f"  {meaning}: {command}" for meaning, command in commands.items()]
    else:
        lines.append("To answer from outside, use a SQLite --store.")
    if item.running:
        lines.append(f"It may still be running in {item.worker}. Wait for its result.")
        lines.append("Once you are sure that it has ended, did_not_happen and retry can be given with --force.")
    print_labelled(indent, "\n".join(lines), err=err)


def _answering(runtime: Runtime, item: Interrupt, verdict: str) -> str | None:
    value = ("--value", _sample(item)) if verdict in ("provide", "substitute") else ()
    return command_line(runtime, "answer", item.id, verdict, *value)


def _sample(item: Interrupt) -> str:
    """The late result if there is one. Otherwise an outline, which is not JSON, so it cannot be sent by mistake."""
    if item.late_result and "result" in item.late_result:
        return json.dumps(item.late_result["result"])
    fields = (item.response_schema or {}).get("properties")
    return "{" + ", ".join(f"{json.dumps(name)}: ..." for name in fields) + "}" if fields else "JSON"
