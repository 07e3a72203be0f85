"""What the errors of real HTTP clients are taken to say about a payment."""

import inspect
import json
import socket
from contextlib import ExitStack, closing

import httpx
import pytest
import requests

from flowkit import END, Flow, NoEffectError, RecoverableToolError, ToolContext, action, collect, reply
from tests.support.bank import CLIENTS, Bank, by_httpx
from tests.support.chat import model

pytestmark = pytest.mark.anyio


@pytest.fixture
def bank():
    with closing(Bank()) as bank:
        yield bank


@pytest.fixture
def outcome(bot):
    """Runs a tool in a flow that handles errors by itself, and says what came of it."""

    async def run(pay, **options):
        flow = Flow(
            "f",
            collect("c", model(amount=int), ask="How much?"),
            action("paid", pay, **{"on_error": "sorry", **options}),
            reply("done", "Paid.", next=END),
            reply("sorry", "It failed."),
        )
        turn = await (await bot(flow)).start(values={"amount": 5})
        if any(item.unknown_outcome for item in turn.interrupts):
            return "unknown"
        return "asked again" if turn.text.endswith("How much?") else "paid" if turn.text == "Paid." else "failed"

    return run


def paying(bank, client):
    async def pay(ctx: ToolContext) -> str:
        return await client(bank, ctx.idempotency_key)

    def pay_on_a_thread(ctx: ToolContext) -> str:
        return client(bank, ctx.idempotency_key)

    return pay if inspect.iscoroutinefunction(client) else pay_on_a_thread


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("fault", ["stall", "drop", "reset", "cut", 500, 504])
async def test_no_clear_answer_is_an_unknown_outcome_whatever_on_error_says(outcome, bank, client, fault):
    bank.faults = [fault]
    assert await outcome(paying(bank, client)) == "unknown"


@pytest.mark.parametrize("client", CLIENTS)
async def test_a_clear_refusal_takes_the_authors_on_error(outcome, bank, client):
    bank.faults = [402]
    assert await outcome(paying(bank, client)) == "failed"


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("outage", ["refused", "unanswered"])
async def test_a_connection_that_was_never_made_is_a_plain_failure(bot, bank, client, outage):
    with ExitStack() as stack:
        listener = stack.enter_context(socket.socket())
        listener.bind(("127.0.0.1", 0))
        bank.url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        if outage == "unanswered":  # Once its backlog is full, the listener lets attempts to connect time out.
            listener.listen(0)
            for _ in range(4):
                waiting = stack.enter_context(socket.socket())
                waiting.setblocking(False)
                waiting.connect_ex(listener.getsockname())
            bank.faults = ["stall"]
        turn = await (await bot(Flow("f", action("paid", paying(bank, client))))).start()
    [hold] = turn.interrupts
    assert (hold.unknown_outcome, hold.verdicts) == (False, ("resume", "continue"))


class GatewayError(Exception):
    """As a payment provider's SDK would raise it."""

    def __init__(self, http_status):
        self.http_status = http_status


def hidden(error):
    raise RuntimeError("the payment failed") from None


def recoverable(error):
    raise RecoverableToolError("try again") from error


def grouped(error):
    raise ExceptionGroup("two went wrong", [KeyError("a"), error])


def tried_again(error):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        httpx.post(f"http://127.0.0.1:{closed.getsockname()[1]}/", trust_env=False, verify=False)


def known(error):
    raise NoEffectError("the bank has no record of it") from error


def known_and_recoverable(error):
    raise RecoverableToolError("try again") from NoEffectError()


@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        (hidden, "unknown"),
        (recoverable, "unknown"),
        (grouped, "unknown"),
        (tried_again, "unknown"),
        (known, "failed"),
        (known_and_recoverable, "asked again"),
    ],
)
async def test_a_lost_answer_counts_anywhere_in_the_chain_unless_the_author_knows_better(
    outcome, bank, handler, expected
):
    def pay(ctx: ToolContext) -> None:
        try:
            by_httpx(bank, ctx.idempotency_key)
        except httpx.HTTPError as error:
            handler(error)

    bank.faults = ["drop"]
    assert await outcome(pay) == expected


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (TimeoutError(), "unknown"),
        (ConnectionError("the bank is down"), "unknown"),
        (requests.ConnectionError(), "unknown"),
        (GatewayError(503), "unknown"),
        (GatewayError(402), "failed"),
        (ConnectionRefusedError(), "failed"),
        (socket.gaierror(), "failed"),
        (RecoverableToolError("too much"), "asked again"),
    ],
    ids=repr,
)
async def test_errors_that_are_raised_by_hand(outcome, error, expected):
    def pay() -> None:
        raise error

    assert await outcome(pay) == expected


async def test_a_refused_connection_covers_an_error_that_reports_it_and_no_later_one(bot):
    def reports() -> None:
        try:
            raise ConnectionRefusedError
        except OSError:
            raise RuntimeError("the bank is down")  # noqa: B904

    def falls_back() -> None:
        try:
            raise ConnectionRefusedError
        except OSError:
            json.loads("the second gateway paid, and answered in HTML")

    async def streams():
        yield "paid"
        raise ConnectionRefusedError

    for pay, unknown in ((reports, False), (falls_back, True), (streams, True)):
        chat = await bot(Flow("f", action("paid", pay)))
        [hold] = (await chat.runtime.start(pay.__name__, "f")).interrupts
        assert hold.unknown_outcome == unknown
