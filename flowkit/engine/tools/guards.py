"""Runs the author's guards on what comes in and what goes out. A guard that raises lets nothing through."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from flowkit.authoring.hooks import Block
from flowkit.authoring.tools import Tool
from flowkit.engine.tools.invocation import run_hook
from flowkit.engine.turn.outcomes import Transfer
from flowkit.engine.turn.state import TurnState, raise_if_store_failed
from flowkit.state.errors import InvalidValue
from flowkit.state.secrets import masked, scrub_reply
from flowkit.state.text import check_text, shorten, storable


@dataclass(frozen=True, slots=True)
class Screened:
    text: str
    block: Block | None = None
    transfer: Transfer | None = None
    guard: str | None = None
    """`guard` names the last guard that rewrote the text, blocked it or asked for a transfer."""
    rewritten: bool = False
    error: Exception | None = field(default=None, repr=False)

    @property
    def passed(self) -> bool:
        return not (self.block or self.transfer)


async def screen(turn: TurnState, guards: Sequence[Tool[..., Any]], text: str) -> Screened:
    """Run guards on a text. Nothing is logged until `record`, so the rewritten message can be logged first."""
    if guards and turn.unsaved_result:
        await turn.checkpoint()
    screened = Screened(text)
    for guard in guards:
        try:
            verdict, transfer = await run_hook(turn, guard, screened.text)
            if not (verdict is None or isinstance(verdict, str | Block)):
                raise TypeError(f"a guard must return a text, None or Block(…), not {type(verdict).__name__}")
        except Exception as error:
            raise_if_store_failed(error)
            failed = Block("it failed", say=turn.phrase("apology"))
            transfer = Transfer(f"the guard {guard.name} failed")
            return replace(screened, block=failed, transfer=transfer, guard=guard.name, error=error)
        if isinstance(verdict, str) and not verdict.strip() and screened.text.strip():
            verdict = Block("it left no text")
        if isinstance(verdict, str) and verdict != screened.text:
            screened = Screened(storable(verdict), guard=guard.name, rewritten=True)
        if isinstance(verdict, Block) or transfer:
            block = verdict if isinstance(verdict, Block) else None
            transfer = transfer and replace(transfer, cause=f"guard {guard.name}")
            return replace(screened, block=block, transfer=transfer, guard=guard.name)
    return screened


def record(turn: TurnState, screened: Screened, stage: str, **details: Any) -> None:
    if screened.error:
        turn.log.error(screened.error, guard=screened.guard)
    if screened.guard:
        action = "blocked" if screened.block else "handed_off" if screened.transfer else "rewritten"
        reason = screened.block and shorten(str(screened.block.reason), 2000)
        turn.log.emit("guard", stage=stage, guard=screened.guard, action=action, reason=reason, **details)


async def screen_output(turn: TurnState, text: str) -> Screened:
    screened = await screen(turn, turn.agent.output_guards if text else (), text)
    record(turn, screened, "output", text=None if screened.passed else screened.text)
    return screened


async def screen_edits(turn: TurnState, arguments: Mapping[str, Any], edited: Mapping[str, Any]) -> None:
    """Run the input guards on a customer's edits to an approval. Raise InvalidValue unless they pass unchanged."""
    changed = [value for name, value in masked(dict(edited)).items() if value != arguments.get(name)]
    text = "\n".join(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in changed)
    check_text("change", text, turn.app.max_message_length)
    screened = await screen(turn, turn.agent.input_guards if turn.app.agents and text else (), text)
    if screened.rewritten or not screened.passed:
        raise InvalidValue("that change cannot be accepted here. Approve the call as it is, or deny it.")


def refuse(turn: TurnState, screened: Screened) -> Transfer | None:
    """Tell the customer that a guard has blocked a text, and return the transfer that follows, if any."""
    own = screened.block.say if screened.block and screened.block.say else ""
    if screened.transfer:
        turn.reply.spoke = False  # This makes the handoff announce itself.
    turn.reply.preface(turn.glossary.text(str(own)) or ("" if screened.transfer else turn.phrase("blocked")))
    return screened.transfer


async def check_output(turn: TurnState, text: str) -> str | Transfer:
    """Return a flow's text after the output guards. If they stop it, the flow cannot go on, so return a transfer."""
    if not turn.agent.output_guards:
        return scrub_reply(text)
    screened = await screen_output(turn, scrub_reply(text))
    return screened.text if screened.passed else hold_back(turn, screened)


def hold_back(turn: TurnState, screened: Screened) -> Transfer:
    turn.reply.drop_preface()
    guard = f"guard {screened.guard}"
    transfer = screened.transfer or Transfer(f"the {guard} blocked what a flow had to say", cause=guard)
    refuse(turn, replace(screened, transfer=transfer))
    return transfer
