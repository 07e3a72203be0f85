"""The app that the workers serve: a refund whose every step writes to the ledger."""

import asyncio
import json
import os
from pathlib import Path
from typing import Literal
from unittest.mock import patch

import httpx
from pydantic import BaseModel, Field

from benchmarks.chaos import sabotage, shop
from benchmarks.chaos.ledger import note
from flowkit import END, Agent, Flow, ToolContext, action, collect, confirm, decide, reply, tool
from flowkit.models.requests import Client, OnDelta, Prompt, Response
from flowkit.state.errors import LockLost
from flowkit.stores.sql import LEASE_SECONDS

_STEP_SECONDS = 0.05
_FOLDER = Path(os.environ["CHAOS_FOLDER"])
_WORKER = os.environ["CHAOS_WORKER"]
# It speaks no TLS, and loading the certificates would slow every worker's start.
_BANK = httpx.AsyncClient(timeout=shop.BANK_TIMEOUT_SECONDS, trust_env=False, verify=False)


class Claim(BaseModel):
    order: str = Field(pattern=r"^[A-Z]{2}-\d{6}$")


class ClaimWithReason(Claim):
    reason: Literal["damaged", "late"]


async def reach(moment: str, order: str, ctx: ToolContext) -> None:
    note(moment, ctx.conversation_id, order=order, key=ctx.idempotency_key)
    await linger(moment, ctx)


async def linger(moment: str, ctx: ToolContext) -> None:
    await shop.pass_gate(_FOLDER, ctx.conversation_id, moment)
    await asyncio.sleep(_STEP_SECONDS)


def is_unknown(order: str) -> bool:
    note("flow", shop.conversation_of(order), order=order)
    return not order.startswith((shop.SMALL, shop.LARGE, shop.BAIT))


@tool(read_only=True)
async def look_up(order: str, ctx: ToolContext) -> int:
    await reach("looking", order, ctx)
    return 500 if order.startswith(shop.LARGE) else 20


@tool(approval=lambda total: total > 100)
async def pay(order: str, total: int, ctx: ToolContext) -> str:
    await reach("paying", order, ctx)
    request = {"conversation": ctx.conversation_id, "order": order, "key": ctx.idempotency_key, "worker": _WORKER}
    response = (await _BANK.post(os.environ["CHAOS_BANK"], json=request)).raise_for_status()
    await linger("paid", ctx)
    return response.text


# A worker that is frozen in here wakes to a time-out, and sets about a second attempt with a stale snapshot.
@tool(idempotent=True, timeout=LEASE_SECONDS - 1)
async def book_courier(order: str, ctx: ToolContext) -> None:
    await reach("booking", order, ctx)


class Model(Client):
    name, provider = "chaos", "flowkit"

    async def request(self, prompt: Prompt, on_delta: OnDelta | None) -> Response:
        note("model", "", purpose=prompt.purpose)
        for order in shop.baits_in(prompt.text):
            note("shown", shop.conversation_of(order), order=order, purpose=prompt.purpose)
        await asyncio.sleep(_STEP_SECONDS)
        understood = json.dumps({"intent": "other", "target": "", "values": []})
        return Response(understood if prompt.purpose == "understand" else shop.SMALL_TALK)


def refund(version: int) -> Flow:
    """Each version renames the confirm, and every other one has a further required field."""
    questions = {"order": shop.ASK_ORDER} | ({"reason": shop.ASK_REASON} if version % 2 else {})
    return Flow(
        "refund",
        collect("claim", ClaimWithReason if version % 2 else Claim, ask=questions),
        decide("known", {"denied": is_unknown}),
        action("total", look_up),
        confirm(f"check{version}", shop.ASK_CONFIRM),
        action("receipt", pay, on_denied="denied"),
        action("courier", book_courier),
        reply("done", shop.REFUNDED + " {{ receipt }}.", next=END),
        reply("denied", shop.DENIED),
        examples=["I want a refund"],
    )


def count_lost_locks() -> None:
    """Where they are raised, as the caller who would be told has usually gone. Once for each conversation."""
    initialise, seen = LockLost.__init__, set()

    def noting(error: LockLost, conversation_id: str) -> None:
        initialise(error, conversation_id)
        if conversation_id not in seen:
            seen.add(conversation_id)
            note("lost_lock", conversation_id)

    patch.object(LockLost, "__init__", noting).start()


count_lost_locks()
if name := os.environ["CHAOS_SABOTAGE"]:
    sabotage.SWITCHES[name]()

agent = Agent("shop", flows=[refund(int(os.environ["CHAOS_VERSION"]))], model=Model(), instructions="Help in a shop.")
