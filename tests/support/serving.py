"""Real servers for tests: the `flowkit serve` command in its own process, and any app under uvicorn in this one."""

import asyncio
import json
import secrets
import socket
from contextlib import asynccontextmanager, closing, contextmanager

import httpx
import uvicorn
from websockets.sync.client import connect

from flowkit.server import customer_token
from tests.support.processes import Shell

ANA, BO = "ana-0123456789abcdef", "bo-0123456789abcdef"
SECRET = "a secret of thirty-two characters!"
KEYS = {"FLOWKIT_STAFF_KEYS": f"ana={ANA},bo={BO}", "FLOWKIT_TOKEN_SECRET": SECRET}
SSE = {"accept": "text/event-stream"}


def bearer(credential):
    return {"authorization": f"Bearer {credential}"} if credential else {}


def token(conversation_id, **options):
    return customer_token(conversation_id, secret=SECRET, **options)


def frames(lines):
    """Server-sent events as dicts of their fields, with `data` parsed. A comment is under the empty name."""
    frame = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            frame[name] = json.loads(value) if name == "data" else value
        elif frame:
            yield frame
            frame = {}


def data_of(lines):
    return (frame["data"] for frame in frames(lines) if "data" in frame)


def code_of(response):
    return response.status_code, response.json()["error"]["code"]


class Server:
    def __init__(self, shell, process):
        self.shell, self.process = shell, process
        line = process.stdout.readline()
        assert line, process.stderr.read()
        self.started = json.loads(line)
        self.url = self.started["url"]
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)

    def call(self, method, path, body=None, *, who=ANA, headers=None, **options):
        return self.http.request(method, path, json=body, headers={**bearer(who), **(headers or {})}, **options)

    def get(self, path, **options):
        return self.ok(self.call("GET", path, **options))

    def post(self, path, body=None, **options):
        return self.ok(self.call("POST", path, body, **options))

    def ok(self, response):
        assert response.status_code == 200, response.text
        return response.json()

    def stream(self, method, path, body=None, *, who=ANA, headers=None):
        return self.http.stream(method, path, json=body, headers={**SSE, **bearer(who), **(headers or {})})

    def socket(self, conversation_id, who, query="", **options):
        url = f"{self.url.replace('http', 'ws')}/v1/conversations/{conversation_id}/socket{query}"
        return connect(url, subprotocols=["flowkit", *([f"bearer.{who}"] if who else [])], proxy=None, **options)

    def customer(self):
        return Customer(self)

    def ledger(self, conversation_id):
        return [line.partition(" ")[2] for line in self.shell.ledger() if line.startswith(f"{conversation_id} ")]


class Customer:
    def __init__(self, server):
        self.server, self.id = server, f"c-{secrets.token_hex(6)}"
        self.token, self.path = token(self.id), f"/v1/conversations/{self.id}"

    def send(self, *texts, **options):
        for text in texts:
            turn = self.server.post(f"{self.path}/messages", {"text": text}, who=self.token, **options)
        return turn


@contextmanager
def served(folder, *options, variables=KEYS, app="tests.support.served_bot:agent"):
    with closing(Shell(folder)) as shell:
        process = shell.spawn("serve", "--app", app, "--port", "0", "--json", *options, variables=variables)
        server = Server(shell, process)
        with server.http:
            yield server


@asynccontextmanager
async def hosting(app):
    """Gives an async client for it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        serving = asyncio.create_task(server.serve([listener]))
        try:
            while not (server.started or serving.done()):
                await asyncio.sleep(0.01)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            async with httpx.AsyncClient(base_url=url, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            await serving
