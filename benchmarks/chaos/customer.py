"""A customer, who reads the transcript and answers what it last asked. Some ask for their refund again."""

import asyncio
from pathlib import Path
from time import monotonic
from typing import Any

from benchmarks.chaos import shop
from benchmarks.chaos.client import PATIENCE_SECONDS, TOKEN_SECRET, Client, GaveUp
from benchmarks.chaos.ledger import Ledger
from benchmarks.chaos.plan import Plan
from benchmarks.chaos.wire import Request, Response
from flowkit.server import customer_token

_MOST_MESSAGES = 40
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 1.0


class Customer:
    def __init__(self, conversation: str, plan: Plan, client: Client, ledger: Ledger, folder: Path) -> None:
        script, self._habit = plan.scripts[conversation], plan.habits_of(conversation).customer
        self._id, self._script, self._client, self._ledger, self._folder = conversation, script, client, ledger, folder
        self._token = customer_token(conversation, secret=TOKEN_SECRET)
        self._order = shop.order_of(conversation, shop.LARGE if script in ("approved", "denied") else shop.SMALL)
        self._wants_a_person = script in ("continued", "dealt_with", "ignored")
        self._sent = self._seq = 0
        self._last_words = ""
        self._held = self._baited = self._tried = self._ended = False

    async def talk(self) -> None:
        self._ledger.write("began", self._id, script=self._script)
        try:
            if self._script == "chat":
                await self._say("what a week it has been for the kettle trade")
            await self._say(f"I want a refund for {self._order}" if self._script == "refund" else "I want a refund")
            while not (self._ended or (self._baited and self._script == "ignored")):
                await self._respond()
        except GaveUp as error:
            self._ledger.write("trouble", self._id, what="a customer gave up", why=str(error))
        self._ledger.write("left", self._id)

    async def _respond(self) -> None:
        if self._held and not self._baited:
            # Either would set a tool or the model going, if the bot were listening.
            bait = shop.order_of(self._id, shop.BAIT)
            await self._say(f"I want a refund for {bait}")
            await self._say(f"my neighbour reckons that {bait} went by way of the moon")
            self._baited = True
            self._ledger.write("waiting", self._id)
        elif self._held:
            await self._wait()
        elif self._last_words.endswith(shop.DID_NOT_HAPPEN + "."):
            await self._say("I want a refund")
        elif self._last_words.endswith(shop.SAY_ANOTHER):
            await self._say("another")
        elif self._last_words.endswith(shop.ASK_ORDER):
            await self._say(self._order)
        elif shop.ASK_REASON in self._last_words:
            await self._say("damaged")
        elif self._last_words.endswith(shop.ASK_CONFIRM):
            self._ledger.write("confirming", self._id)
            await shop.pass_gate(self._folder, self._id, "confirming")
            await self._say("let me talk to a person" if self._wants_a_person and not self._baited else "yes")
        elif self._may_try_again():
            await self._try_again()
        else:
            await self._wait()

    def _may_try_again(self) -> bool:
        """Only while staff leave the doubt alone. Once it is settled, this bot takes a second request as a new one."""
        return not self._tried and bool(self._ledger.find(self._id, "unattended"))

    async def _try_again(self) -> None:
        """First in one message, and then by the long way, insisting that it is a separate request."""
        self._tried = True
        for opening in (f"I want a refund for {self._order}", "I want a refund"):
            await self._say(opening)
            while not (self._ended or self._last_words.endswith(shop.STILL_CHECKING)):
                await self._respond()
            if self._ended:
                return
        self._ledger.write("tried_again", self._id)

    async def _say(self, text: str) -> None:
        self._sent += 1
        if self._sent > _MOST_MESSAGES:
            raise GaveUp("the bot goes round in circles")
        key = f"m{self._sent}"

        def acknowledged(turn: Any) -> None:
            facts = {"status": turn["status"], "reply": turn["text"], "events": _glimpses(turn["events"])}
            self._ledger.write("acknowledged", self._id, id=key, text=text, **facts)

        twice = self._client.takes_duplicate("messages")
        self._ledger.write("sent", self._id, id=key, text=text, duplicated=twice)
        request = Request(self._id, self._token, f"/v1/conversations/{self._id}/messages", {"text": text}, key)
        call = self._client.call_many_times if twice else self._client.call
        self._last_words = ""
        self._read(_body(await call(request, acknowledged))["events"])

    async def _wait(self) -> None:
        pause, deadline = _FIRST_PAUSE, monotonic() + PATIENCE_SECONDS
        while monotonic() < deadline:
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE)
            request = Request(self._id, self._token, f"/v1/conversations/{self._id}/events?after={self._seq}")
            if events := _body(await self._client.call(request))["items"]:
                self._ledger.write("read", self._id, events=_glimpses(events))
                self._read(events)
                return
            if not self._held and self._may_try_again():
                return
        raise GaveUp("nobody wrote")

    def _read(self, events: list[dict[str, Any]]) -> None:
        for event in events:
            self._seq = event["seq"]
            if event["type"] == "message" and event["role"] != "customer":
                self._last_words = event["text"]
                self._ended |= shop.says(event["text"], shop.ENDINGS)
                self._ended |= self._habit == "leaves" and shop.UNKNOWN in event["text"]
            elif event["type"] == "done":
                self._held = event["status"] == "held"
        if self._held:
            self._ledger.write("held", self._id)


def _glimpses(events: list[dict[str, Any]]) -> list[tuple[int, str, str | None]]:
    return [(event["seq"], event["type"], event.get("text")) for event in events]


def _body(response: Response) -> Any:
    if response.problem:
        raise GaveUp(f"refused with {response.problem}")
    return response.body
