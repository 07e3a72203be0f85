"""`flowkit serve` under load, beside a bare FastAPI route that makes one SQLite commit. It needs Linux."""

import asyncio
import json
import os
import resource
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from time import perf_counter

from fastapi import FastAPI
from pydantic import BaseModel

from flowkit.server import customer_token
from flowkit.server.serving import _listen

CUSTOMERS, ROUNDS, STREAMS = 200, 7, 1000
BARE = {"threads": "committing on a thread", "loop": "blocking the event loop"}
SECRET = "only for this benchmark, on loopback"
# What each customer says, and how the reply must begin.
SCRIPT = {
    "I want a refund": "What's the order number?",
    "ZZ-0000": "I can't find order ZZ-0000.",
    "AB-1234": "What went wrong",
    "damaged": "Refund $42.50",
    "yes": "One moment while I send that.\nDone.",
}


class Message(BaseModel):
    text: str


def serve_bare(path):
    """Under /loop the commit blocks the event loop. Under /threads it is on FastAPI's threads, as its docs advise."""
    import uvicorn

    db, app = sqlite3.connect(path, check_same_thread=False), FastAPI()
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE messages (conversation, text)")

    lock = threading.Lock()

    @app.post("/threads/conversations/{conversation_id}/messages")
    def send(conversation_id: str, message: Message):
        with lock, db:
            db.execute("INSERT INTO messages VALUES (?, ?)", (conversation_id, message.text))
        return {"text": SCRIPT[message.text]}

    @app.post("/loop/conversations/{conversation_id}/messages")
    async def send_on_the_loop(conversation_id: str, message: Message):
        return send(conversation_id, message)

    listener = _listen("127.0.0.1", 0)
    print(json.dumps({"url": f":{listener.getsockname()[1]}"}), flush=True)
    asyncio.run(uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False)).serve([listener]))


@contextmanager
def running(*command):
    variables = {**os.environ, "FLOWKIT_TOKEN_SECRET": SECRET}
    with subprocess.Popen([sys.executable, "-m", *command], stdout=subprocess.PIPE, env=variables) as process:
        try:
            yield process.pid, int(json.loads(process.stdout.readline())["url"].rpartition(":")[2])
        finally:
            process.terminate()


class Customer:
    """The least that can speak HTTP, as the client shares the machine."""

    def __init__(self, name, prefix="v1"):
        self.prefix = prefix
        self.name, self.head = name, f"Host: x\r\nAuthorization: Bearer {customer_token(name, secret=SECRET)}\r\n"

    async def connect(self, port):
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", port)

    async def request(self, method, path, body=b"", accept="application/json"):
        head = f"{method} /{self.prefix}/conversations/{self.name}/{path} HTTP/1.1\r\n{self.head}Accept: {accept}\r\n"
        self.writer.write(
            f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
        )
        answer = (await self.reader.readuntil(b"\r\n\r\n")).lower()
        assert answer.startswith(b"http/1.1 200"), answer
        if b"content-length:" in answer:
            return json.loads(await self.reader.readexactly(int(answer.split(b"content-length:")[1].split()[0])))
        return None

    async def converse(self):
        for text, expected in SCRIPT.items():
            turn = await self.request("POST", "messages", json.dumps({"text": text}).encode())
            assert turn["text"].startswith(expected), turn

    async def check_log(self):
        events = (await self.request("GET", "events"))["items"]
        assert [event["text"] for event in events if event.get("role") == "customer"] == list(SCRIPT)
        assert [event["seq"] for event in events] == sorted({event["seq"] for event in events})


async def round_of(port, name, prefix="v1", *, check):
    customers = [Customer(f"{name}-{number}", prefix) for number in range(CUSTOMERS)]
    await asyncio.gather(*(customer.connect(port) for customer in customers))
    start = perf_counter()
    await asyncio.gather(*(customer.converse() for customer in customers))
    rate = CUSTOMERS * len(SCRIPT) / (perf_counter() - start)
    await asyncio.gather(*(customer.check_log() for customer in customers if check))
    for customer in customers:
        customer.writer.close()
    return rate


def usage(pid):
    """Megabytes resident, and seconds of processor."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[21]) * resource.getpagesize() / 1e6, (int(fields[11]) + int(fields[12])) / os.sysconf(
        "SC_CLK_TCK"
    )


async def idle_streams(pid, port):
    before = usage(pid)[0]
    followers = [Customer(f"idle-{number}") for number in range(STREAMS)]
    for follower in followers:
        await follower.connect(port)
        await follower.request("GET", "events", accept="text/event-stream")
    await asyncio.sleep(1)
    start = usage(pid)[1]
    await asyncio.sleep(16)
    for follower in followers:
        await follower.reader.readuntil(b": keep-alive")
    megabytes, seconds = usage(pid)
    for follower in followers:
        follower.writer.close()
    print(f"{STREAMS:,} idle streams add {megabytes - before:.0f} MB, and take {(seconds - start) / 16:.0%} of a core.")
    return megabytes - before


async def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * STREAMS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with tempfile.TemporaryDirectory(dir=".") as folder:
        serve = (
            "flowkit",
            "serve",
            "--app=benchmarks.shop:agent",
            "--port=0",
            "--json",
            f"--store=sqlite:///{folder}/bot.db",
        )
        with running("benchmarks.serving", f"{folder}/bare.db") as (_, bare), running(*serve) as (pid, port):
            rounds = [
                [await round_of(port if at == "v1" else bare, number, at, check=at == "v1") for at in ("v1", *BARE)]
                for number in range(ROUNDS + 1)
            ][1:]  # The first warms up.
            ours, *theirs = map(median, zip(*rounds, strict=True))
            print(f"{CUSTOMERS} customers at once, with nothing lost or out of order. Requests a second:")
            print(f"{'flowkit':40}{ours:8,.0f}")
            for name, rate in zip(BARE.values(), theirs, strict=True):
                print(f"{f'bare FastAPI, {name}':40}{rate:8,.0f}   flowkit has {ours / rate:.2f} of it")
            added = await idle_streams(pid, port)
    return (
        None
        if ours >= max(theirs) / 2 and added < 100
        else "Missed: half the bare route's throughput, or under 100 MB."
    )


if __name__ == "__main__":
    sys.exit(serve_bare(sys.argv[1]) if sys.argv[1:] else asyncio.run(main()))
