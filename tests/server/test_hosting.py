"""`create_app` under uvicorn in this process, where its options and its insides can be reached."""

import asyncio
import gc
import sqlite3
import sys
from contextlib import asynccontextmanager, closing

import pytest
from fastapi import FastAPI
from websockets.asyncio.client import connect

from flowkit import Agent, Runtime
from flowkit.server import Caller, Limits, create_app, customer_token, streaming
from flowkit.state.errors import StoreError
from tests.support.chat import refused
from tests.support.serving import ANA, SECRET, SSE, bearer, code_of, hosting, token
from tests.support.shop import ASK_ORDER

pytestmark = pytest.mark.anyio

STAFF, HELLO = bearer(ANA), {"text": "I want a refund"}


@pytest.fixture
def runtime(shop, url):
    return Runtime(Agent("support", flows=[shop.refund()]), store=url)


def app_of(runtime, **options):
    return create_app(runtime, staff_keys={"ana": ANA}, token_secret=SECRET, **options)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def test_it_mounts_under_any_prefix(runtime):
    @asynccontextmanager
    async def lifespan(app):
        async with runtime:
            yield

    host = FastAPI(lifespan=lifespan)
    host.mount("/help/bot", app_of(runtime))
    async with hosting(host) as client:
        turn = await client.post("/help/bot/v1/conversations/a%2Fb/messages", json=HELLO, headers=bearer(token("a/b")))
        assert turn.json()["text"] == ASK_ORDER
        assert [(await client.get(f"/help/bot/{path}")).status_code for path in ("ready", "v1/inbox")] == [200, 401]
        assert (await client.get("/help/bot/openapi.json")).json()["servers"] == [{"url": "/help/bot"}]
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        listed = await client.post(
            "/help/bot/mcp", json=call, headers=STAFF | {"accept": "application/json", "host": "bot.example"}
        )
        assert "list_inbox" in listed.text
        url = f"ws://{client.base_url.netloc.decode()}/help/bot/v1/conversations/c/socket"
        async with connect(url, additional_headers=STAFF, proxy=None) as socket:
            await socket.send('{"type": "ping"}')
            assert "pong" in await socket.recv()


async def test_a_host_that_has_not_opened_the_runtime_is_told(runtime):
    (host := FastAPI()).mount("/bot", app_of(runtime))
    async with hosting(host) as client:
        assert code_of(await client.get("/bot/ready")) == (503, "not_ready")


async def test_with_no_keys_there_is_no_staff(runtime, monkeypatch):
    for name in ("FLOWKIT_STAFF_KEY", "FLOWKIT_STAFF_KEYS"):
        monkeypatch.delenv(name, raising=False)
    async with hosting(create_app(runtime)) as client:
        for headers in ({}, {"authorization": "Bearer"}, bearer("None")):
            assert (await client.get("/v1/inbox", headers=headers)).status_code == 401
        assert (await client.post("/v1/tokens")).status_code == 401


async def test_a_host_can_authenticate_its_own_users(runtime):
    async def by_cookie(connection):
        name = connection.cookies.get("user")
        return (
            1 / 0 if name == "bug" else Caller.staff("zed") if name == "zed" else name and Caller.customer(user_id=name)
        )

    async with hosting(app_of(runtime, authenticate=by_cookie)) as client:

        async def status(user, method, path, **options):
            return (
                await client.request(method, f"/v1{path}", headers={"cookie": f"user={user}"}, **options)
            ).status_code

        await client.post("/v1/conversations/unowned/messages", json=HELLO, headers=STAFF)
        assert await status("ann", "POST", "/conversations/c/messages", json=HELLO) == 200
        assert [await status(user, "GET", "/conversations/c") for user in ("ann", "bob", "zed", "bug")] == [
            200,
            403,
            200,
            500,
        ]
        assert await status("ann", "POST", "/conversations/unowned/messages", json=HELLO) == 403


async def test_each_caller_has_a_rate_of_their_own(runtime):
    async with hosting(app_of(runtime, limits=Limits(customer_rate=3, anonymous_rate=2))) as client:

        async def statuses(headers, count):
            return [(await client.get("/v1/conversations/c", headers=headers)) for _ in range(count)]

        *fine, refused_ = await statuses(bearer(token("c")), 4)
        assert ([r.status_code for r in fine], code_of(refused_)) == ([404] * 3, (429, "rate_limited"))
        assert 1 <= int(refused_.headers["retry-after"]) <= 20
        assert [r.status_code for r in await statuses(bearer("guess"), 3)] == [401, 401, 429]
        assert [r.status_code for r in await statuses(STAFF, 1) + await statuses(bearer(token("d")), 1)] == [404, 403]


async def test_streams_are_counted_kept_alive_and_leave_nothing_behind(runtime, monkeypatch):
    monkeypatch.setattr(streaming, "KEEP_ALIVE_SECONDS", 0.02)
    app = app_of(runtime, limits=Limits(streams=2, customer_streams=1))
    async with hosting(app) as client:

        def following(who):
            return client.stream("GET", "/v1/conversations/c/events", headers=SSE | bearer(who))

        await client.get("/ready")
        before = len(asyncio.all_tasks())
        async with following(token("c")) as first, following(token("c")) as second:
            async with following(ANA) as third, following(ANA) as fourth:
                assert [stream.status_code for stream in (first, second, third, fourth)] == [200, 429, 200, 429]
            async with asyncio.timeout(30):
                async for line in (lines := first.aiter_lines()):
                    if line == ": keep-alive":
                        break
            await lines.aclose()
        gc.collect()
        await until(lambda: not len(app.state.server.streams) and len(asyncio.all_tasks()) <= before)
        assert runtime._services.observers.watched == []


async def test_a_turn_that_queues_is_kept_alive_too(runtime, monkeypatch):
    monkeypatch.setattr(streaming, "KEEP_ALIVE_SECONDS", 0.02)
    async with hosting(app_of(runtime)) as client:
        await runtime.send("c", "hello")
        lease = await runtime._services.store.lock("c")
        async with client.stream("POST", "/v1/conversations/c/resume", headers=STAFF | SSE) as stream:
            await runtime._services.store.release(lease)
            text = (await stream.aread()).decode()
    assert (text.startswith(": keep-alive"), "event: aborted" in text, "not_held" in text) == (True, True, True)


async def test_a_reader_that_takes_nothing_delays_no_turn_and_is_dropped(runtime, monkeypatch):
    monkeypatch.setattr(streaming, "STALLED_SECONDS", 0.3)
    app = app_of(runtime)
    async with hosting(app) as client:
        await runtime.send("c", "I want a person")
        async with client.stream("GET", "/v1/conversations/c/events", headers=SSE | STAFF):
            async with asyncio.timeout(60):
                while len(app.state.server.streams):
                    await runtime.operator_reply("c", "x" * 32_000)


async def test_a_store_that_is_down_is_a_503_that_does_not_say_where_it_is(runtime, tmp_path):
    async with hosting(app_of(runtime)) as client:
        with closing(sqlite3.connect(tmp_path / "bot.db")) as db:
            db.execute("ALTER TABLE conversations RENAME TO lost")
        for response in (
            await client.get("/ready"),
            await client.post("/v1/conversations/c/messages", json=HELLO, headers=STAFF | SSE),
            await client.get("/v1/conversations/c/events", headers=STAFF | SSE),
        ):
            assert (response.status_code, "bot.db" in response.text, response.headers["retry-after"]) == (
                503,
                False,
                "1",
            )
        assert (await client.get("/health")).status_code == 200


async def test_a_commit_that_fails_in_mid_stream_ends_it_with_an_error_and_no_done(runtime, monkeypatch):
    async def failing(*arguments, **options):
        await asyncio.sleep(0.05)
        raise StoreError("the disk is full")

    async with hosting(app_of(runtime)) as client:
        monkeypatch.setattr(runtime._services.store, "commit", failing)
        response = await client.post("/v1/conversations/c/messages", json=HELLO, headers=STAFF | SSE)
    assert ("store_unavailable" in response.text, "event: done" in response.text) == (True, False)


async def test_mcp_without_its_extra_is_a_501(runtime, monkeypatch):
    monkeypatch.setitem(sys.modules, "flowkit.server.mcp_tools", None)
    async with hosting(app_of(runtime)) as client:
        response = await client.post("/mcp", json={}, headers=STAFF)
    assert (code_of(response), "flowkit-agents[mcp]" in response.text) == ((501, "missing_extra"), True)


@pytest.mark.parametrize(
    "options",
    [
        {"staff_keys": "one key"},
        {"staff_keys": {"ana": ""}},
        {"staff_keys": {"ana": ANA, "bo": ANA}},
        {"origins": ["shop.example"]},
        {"origins": ["https://shop.example/chat"]},
        {"authenticate": "cookie"},
    ],
)
def test_a_setting_that_cannot_work_is_refused(runtime, options):
    with refused("invalid_input"):
        create_app(runtime, **options)


def test_a_token_needs_a_secret_and_a_caller_a_name(monkeypatch):
    monkeypatch.delenv("FLOWKIT_TOKEN_SECRET", raising=False)
    for attempt in (lambda: customer_token("c"), Caller.customer, lambda: token(None), lambda: Limits(streams=0)):
        with refused("invalid_input"):
            attempt()
