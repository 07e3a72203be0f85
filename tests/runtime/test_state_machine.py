"""Any order of messages, duplicates, handoffs, resumes, crashes and restarts keeps every invariant."""

import asyncio
import tempfile
from collections import Counter

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from flowkit import HELD_FOR_HUMAN_MESSAGE, FlowkitError, Runtime, StoreError, ToolContext
from tests.support.chat import Chat, of_type
from tests.support.shop import Order, Receipt, Shop

TEXTS = st.sampled_from(
    ["yes"] * 4
    + ["refund AB-1234, damaged", "refund CD-5678, late"] * 2
    + ["I want a refund", "AB-1234", "ZZ-0000", "EF-9012", "late", "no", "no, CD-5678", "cancel", "start over"]
    + ["go back", "get me a person", "check my balance", "savings", "hello", "blah", ""]
)


class Conversation(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.runner = asyncio.Runner()
        self.shop, self.keys, self.broken = Shop(), [], False
        self.chat = Chat(
            f"sqlite:///{self.folder.name}/bot.db", [self.shop.refund(pay=self.pay), self.shop.balance()], {}
        )
        self.acknowledged, self.log, self.count = {}, [], 0
        self.run(self.chat.open())
        self.message("hello")

    async def pay(self, order: Order, ctx: ToolContext) -> Receipt:
        if self.broken:
            raise ConnectionError
        self.keys.append(ctx.idempotency_key)
        return Receipt(id="R")

    def run(self, coroutine):
        return self.runner.run(coroutine)

    def teardown(self):
        self.run(self.chat.close())
        self.runner.close()
        self.folder.cleanup()

    def status(self):
        return self.run(self.chat.state()).status

    async def send(self, text):
        self.count += 1
        key = f"m{self.count}"
        self.acknowledged[key] = await self.chat.send(text, message_id=key)
        return self.acknowledged[key]

    @rule(text=TEXTS)
    def message(self, text):
        held, work = bool(self.acknowledged) and self.status() == "held", (len(self.shop.lookups), len(self.keys))
        turn = self.run(self.send(text))
        assert turn.text and turn.status == self.status()
        if held:
            assert (turn.text, turn.status) == (HELD_FOR_HUMAN_MESSAGE, "held")
            assert (len(self.shop.lookups), len(self.keys)) == work

    @rule(texts=st.lists(TEXTS, min_size=2, max_size=3))
    def burst(self, texts):
        async def together():
            return await asyncio.gather(*map(self.send, texts))

        starts = [turn.events[0].seq for turn in self.run(together())]
        assert starts == sorted(starts)

    @rule(data=st.data())
    def duplicate(self, data):
        key = data.draw(st.sampled_from(sorted(self.acknowledged)))
        turn, first = self.run(self.chat.send("yes", message_id=key)), self.acknowledged[key]
        assert (turn.events, turn.status, self.run(self.chat.events())) == (first.events, first.status, self.log)

    @rule(continue_flow=st.booleans(), with_app=st.booleans())
    def resume(self, continue_flow, with_app):
        async def resume():
            async with Runtime(store=self.chat.url) as desk:
                await (self.chat.runtime if with_app else desk).resume("c1", continue_flow=continue_flow)
            await self.chat.runtime.run_due()

        held = self.status() == "held"
        try:
            self.run(resume())
        except FlowkitError as refusal:
            assert (held, refusal.code, self.run(self.chat.events())) == (False, "not_held", self.log)
        else:
            assert held

    @rule()
    def restart(self):
        before = self.run(self.chat.state())
        self.run(self.chat.restart())
        assert self.run(self.chat.state()) == before

    @rule()
    def break_or_mend_the_back_end(self):
        self.broken = not self.broken

    @precondition(lambda self: not self.broken)
    @rule(commits=st.integers(0, 1))
    def lose_the_disk_during_a_yes(self, commits):
        store, left = self.chat.runtime._core.store, iter(range(commits))
        commit = store.commit

        async def failing(*arguments, **options):
            if next(left, None) is None:
                raise StoreError("gone")
            await commit(*arguments, **options)

        self.run(self.send("refund AB-1234, damaged"))
        store.commit = failing
        try:
            self.run(self.send("yes"))
        except StoreError:
            self.count -= 1
        self.run(self.chat.restart())
        if f"m{self.count}" in self.acknowledged:
            self.run(self.send("yes"))

    @invariant()
    def the_log_only_grows_and_has_every_acknowledged_turn_once(self):
        log = self.run(self.chat.events())
        assert log[: len(self.log)] == self.log
        assert [event.seq for event in log] == list(range(1, len(log) + 1))
        assert log[-1].type == "done"
        for turn in self.acknowledged.values():
            assert log[turn.events[0].seq - 1 : turn.events[-1].seq] == turn.events
        assert Counter(e.data["message_id"] for e in log if e.role == "customer") == Counter(list(self.acknowledged))
        self.log = log

    @invariant()
    def holds_and_resumes_alternate_and_agree_with_the_inbox(self):
        log, state = self.run(self.chat.events()), self.run(self.chat.state())
        marks = [event.type for event in log if event.type in ("handoff", "resumed")]
        assert marks == (["handoff", "resumed"] * len(marks))[: len(marks)]
        assert (state.status == "held") == (len(marks) % 2 == 1)
        assert len(state.handoffs) == marks.count("handoff")
        assert self.run(self.chat.runtime.inbox()) == state.interrupts

    @invariant()
    def every_payment_is_made_once_after_its_own_yes_and_is_recorded_or_flagged(self):
        log = self.run(self.chat.events())
        assert len(set(self.keys)) == len(self.keys)
        outcomes = {event.tool_call_id: event.status for event in of_type(log, "tool_result")}
        flagged = {item.tool_call_id for item in self.run(self.chat.runtime.inbox())}
        assert all(outcomes[key] == "ok" or key in flagged for key in self.keys)
        asked = agreed = False
        for event in log:
            if event.role == "bot" and event.text != HELD_FOR_HUMAN_MESSAGE:
                asked = "Refund " in event.text
            elif event.role == "customer" and asked:
                agreed = event.text == "yes"
            elif event.type == "tool_call" and event.tool_call_id in self.keys:
                assert agreed
                agreed = False


TestConversation = Conversation.TestCase
TestConversation.settings = settings(
    max_examples=60,
    stateful_step_count=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
