"""The back end that pays refunds, over HTTP on loopback. It ignores idempotency keys, and pays as often as asked."""

import asyncio
import json
import secrets
from collections import Counter
from contextlib import closing, suppress
from typing import Any

from benchmarks.chaos import shop
from benchmarks.chaos.ledger import Ledger
from benchmarks.chaos.plan import Mishap, Plan

_STALL_SECONDS = shop.BANK_TIMEOUT_SECONDS + 1


class Bank:
    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        self.url = ""
        self.in_hand: Counter[str] = Counter()
        """By conversation, the requests that it may still pay."""
        self._plan, self._ledger = plan, ledger
        self._handlers: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> "Bank":
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0, backlog=1024)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/payments"
        return self

    async def __aexit__(self, *error: object) -> None:
        self._server.close()
        await asyncio.gather(*self._handlers)  # A stalled payment is in the ledger before that is judged.
        await self._server.wait_closed()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._handlers.add(task := asyncio.create_task(self._serve(reader, writer)))
        task.add_done_callback(self._handlers.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError):
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            request = json.loads(await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0])))
            conversation = request.pop("conversation")
            mishap = self._next_mishap(conversation)
            receipt = await self._pay(conversation, request, mishap)
            if mishap is None:
                writer.write(_response("200 OK", receipt))
            elif mishap.how == "error":
                writer.write(_response("502 Bad Gateway", ""))

    def _next_mishap(self, conversation: str) -> Mishap | None:
        planned = self._plan.habits_of(conversation).mishaps
        return next(iter(planned[len(self._ledger.find(conversation, "mishap")) :]), None)

    async def _pay(self, conversation: str, request: dict[str, Any], mishap: Mishap | None) -> str:
        """A stalled request is paid only after its client has given up on it."""
        receipt = f"R{secrets.token_hex(6)}"
        if mishap:
            self._ledger.write("mishap", conversation, how=mishap.how, paid=mishap.pays, **request)
        if mishap and mishap.how == "stall":
            self.in_hand[conversation] += 1
            await asyncio.sleep(_STALL_SECONDS)
            self.in_hand[conversation] -= 1
        if mishap is None or mishap.pays:
            self._ledger.write("paid", conversation, receipt=receipt, **request)
        return receipt


def _response(status: str, body: str) -> bytes:
    return f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n{body}".encode()
