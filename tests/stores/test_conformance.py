"""What every store must do."""

from dataclasses import replace
from datetime import timedelta

import pytest

from flowkit.state.arrivals import Arrival
from flowkit.state.deliveries import Delivery
from flowkit.state.errors import LockLost
from flowkit.state.events import Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.overview import Metric
from flowkit.state.store import Busy, Commit, Lease, Receipt, Record, Search
from flowkit.stores import store_for
from tests.support.chat import MONDAY

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def pooled(cluster, shared_database):
    with cluster.pooled(shared_database) as url:
        yield url


@pytest.fixture(params=["memory", "sqlite", "postgres", "pgbouncer"])
def place(request, tmp_path):
    if request.param in ("memory", "sqlite"):
        return "memory:" if request.param == "memory" else f"sqlite:///{tmp_path / 'bot.db'}"
    request.getfixturevalue("cluster").empty(request.getfixturevalue("shared_database"))
    return request.getfixturevalue("pooled" if request.param == "pgbouncer" else "shared_database")


@pytest.fixture
async def store(place):
    store = store_for(place)
    await store.open()
    yield store
    await store.close()


def event(seq, kind="message", conversation="c"):
    return Event(
        conversation, seq, kind, MONDAY + timedelta(microseconds=seq), "customer", {"text": "a\0é", "n": [seq]}
    )


def interrupt(key, conversation="c", **fields):
    return Interrupt(id=key, conversation_id=conversation, kind="handoff", message="m", created_at=MONDAY, **fields)


def commit(**fields):
    return Commit(**{"snapshot": "s", "seq": 0, "at": MONDAY, "status": "held", **fields})


async def write(store, conversation="c", **fields):
    await store.commit(await store.lock(conversation), commit(**fields), release=True)


async def test_a_lease_alone_creates_nothing(store):
    lease = await store.lock("c")
    await store.release(lease)
    assert (lease.record, await store.load("c"), await store.events("c")) == (None, None, [])


async def test_a_commit_is_found_by_the_next_lease(store):
    receipt = Receipt("m", 1, 2, ("i",))
    await write(store, seq=2, events=[event(1), event(2)], interrupts=[interrupt("i")], receipt=receipt)
    lease = await store.lock("c", "m")
    assert (lease.record, lease.receipt) == (Record("s", 2, [interrupt("i")], MONDAY), receipt)
    assert await store.events("c") == [event(1), event(2)]
    assert (await store.lock("other", "m")).receipt is None


async def test_one_lease_at_a_time_for_each_conversation(store):
    lease = await store.lock("c")
    assert isinstance(await store.lock("other"), Lease)
    await store.commit(lease, commit(seq=1, events=[event(1)]), release=False)
    busy = await store.lock("c")
    assert (type(busy), busy.seq) == (Busy, 1)
    await store.release(lease)
    assert isinstance(await store.lock("c"), Lease)


async def test_a_lease_that_has_passed_on_can_do_nothing(store):
    old = await store.lock("c")
    await store.commit(old, commit(), release=True)
    await store.lock("c")
    for attempt in (
        store.commit(old, commit(snapshot="late"), release=False),
        store.erase(old),
        store.stop_requested(old),
    ):
        with pytest.raises(LockLost):
            await attempt
    await store.release(old)
    assert ((await store.load("c")).snapshot, type(await store.lock("c"))) == ("s", Busy)


async def test_the_log_is_read_in_parts(store):
    events = [event(1), event(2, "handoff"), event(3), event(4), event(5, "done")]
    await write(store, seq=5, events=events)
    assert await store.events("c", 1, 2) == events[1:3]
    assert await store.events("c", 9) == []
    assert await store.handoffs("c") == [events[1]]
    assert await store.last_messages("c", 2) == events[2:4]


async def test_a_caller_cannot_change_history(store):
    written = event(1)
    await write(store, seq=1, events=[written], interrupts=[interrupt("i")])
    written.data["n"].clear()
    (await store.events("c"))[0].data["n"].clear()
    (await store.inbox(None, 1))[0].values["x"] = 1
    assert (await store.events("c"), await store.inbox(None, 1)) == ([event(1)], [interrupt("i")])


async def test_the_inbox_has_what_is_open_for_staff_in_order(store):
    await write(store, interrupts=[interrupt("z"), interrupt("y", audience="customer"), interrupt("x")])
    await write(store, "d", interrupts=[interrupt("w", "d")])
    closed = replace(interrupt("x"), status="answered")
    await write(store, interrupts=[closed])
    assert [item.id for item in await store.inbox(None, 9)] == ["z", "w"]
    assert [item.id for item in await store.inbox(None, 1) + await store.inbox("x", 9)] == ["z", "w"]
    assert [item.id for item in (await store.load("c")).interrupts] == ["z", "y"]
    assert (await store.interrupt("x"), await store.interrupt("nope")) == (closed, None)


async def test_due_conversations_come_longest_overdue_first(store):
    for name, minutes in (("a", -1), ("b", -2), ("c", 1), ("d", -3)):
        await write(store, name, due_at=MONDAY + timedelta(minutes=minutes))
    await write(store, "d")
    assert (await store.due(MONDAY, 9), await store.due(MONDAY, 1)) == (["b", "a"], ["b"])


async def test_due_work_that_is_in_hand_is_not_claimed(store):
    for name in ("busy", "idle"):
        await write(store, name, due_at=MONDAY)
    await store.lock("busy")
    assert await store.due(MONDAY, 10, claim=True) == ["idle"]
    assert sorted(await store.due(MONDAY, 10)) == ["busy", "idle"]


async def test_a_stop_reaches_only_the_present_holder(store):
    assert not await store.request_stop("c")
    lease = await store.lock("c")
    assert [await store.stop_requested(lease), await store.request_stop("c"), await store.stop_requested(lease)] == [
        False,
        True,
        True,
    ]
    await store.release(lease)
    assert not await store.stop_requested(await store.lock("c"))


async def test_erase_removes_one_conversation_whole(store):
    await write(store, "d", seq=1, events=[event(1, conversation="d")])
    await write(
        store, seq=1, events=[event(1)], interrupts=[interrupt("i")], receipt=Receipt("m", 1, 1, ()), due_at=MONDAY
    )
    await store.erase(await store.lock("c"))
    assert (await store.load("c"), await store.interrupt("i"), await store.due(MONDAY, 9)) == (None, None, [])
    await write(store)
    assert (await store.events("c"), (await store.lock("c", "m")).receipt) == ([], None)
    assert len(await store.events("d")) == 1


async def test_the_inbox_is_filtered_by_what_an_item_is_now(store):
    await write(store, interrupts=[interrupt("a", queue="x"), interrupt("b", queue="x")])
    await write(store, interrupts=[interrupt("b", queue="y", assignee="dana")])
    found = [
        await store.inbox(None, 9, **only)
        for only in ({"queue": "x"}, {"assignee": "dana", "kind": "handoff"}, {"kind": "k"})
    ]
    assert [[item.id for item in items] for items in found] == [["a"], ["b"], []]


async def test_conversations_are_listed_in_pages_and_by_age_status_and_user(store):
    async def listed(**search):
        return "".join(one.id for one in await store.conversations(Search(**{"limit": 9, **search})))

    for days, name in enumerate("bca"):
        await write(store, name, at=MONDAY + timedelta(days=days))
    assert [await listed(limit=2), await listed(after="b"), await listed(idle_since=MONDAY + timedelta(days=2))] == [
        "ab",
        "c",
        "bc",
    ]
    await write(store, "b", at=(later := MONDAY + timedelta(days=9)), status="active", user_id="ann")
    assert [await listed(status=status) for status in ("held", "active", "waiting")] == ["ac", "b", ""]
    assert [await listed(newest_first=True, after=after) for after in ("", "c")] == ["acb", "b"]
    assert [await listed(changed_since=later), await listed(began_before=MONDAY + timedelta(days=2))] == ["b", "bc"]
    [one] = await store.conversations(Search(limit=9, user_id="ann"))
    assert (one.id, one.status, one.created_at, one.updated_at) == ("b", "active", MONDAY, later)
    await write(store, "a🙂")
    assert [await listed(prefix=prefix) for prefix in ("a", "%", "A")] == ["aa🙂", "", ""]


async def test_tallies_add_up_and_outlast_their_conversation(store):
    old, new = Metric("2025-03-02", "asked", "f", "q"), Metric("2025-03-03", "asked", "f", "q")
    await write(store, metrics={old: 1, new: 3})
    await write(store, metrics={new: -1})
    await store.erase(await store.lock("c"))
    assert await store.metrics("2025-03-03") == [(new, 2)]


async def test_metrics_are_exact_after_every_commit_however_its_lease_ends(store):
    metric = Metric("2025-03-03", "asked", 'a "flow"', "é")
    for number in range(1, 60):
        lease = await store.lock(f"c{number % 7}")
        await store.commit(lease, commit(metrics={metric: 1}), release=number % 3 == 0)
        await store.release(lease)
        await store.release(await store.lock(lease.conversation_id))
        assert await store.metrics("2025-03-03") == [(metric, number)]


async def test_a_commit_of_many_large_events_is_stored_whole(store):
    events = [replace(event(seq), data={"text": "é" * 50_000}) for seq in range(1, 101)]
    await write(store, seq=100, events=events)
    assert await store.events("c") == events


async def test_the_inbox_is_counted_and_its_revision_moves_only_with_it(store):
    revisions = [await store.inbox_revision()]
    for fields in (
        {"interrupts": [interrupt("a", queue="q"), interrupt("b")]},
        {},
        {"interrupts": [interrupt("b", status="answered")]},
    ):
        await write(store, **fields)
        revisions.append(await store.inbox_revision())
    assert [await store.inbox_size(), await store.inbox_size(queue="q"), await store.inbox_size(queue="r")] == [1, 1, 0]
    await store.erase(await store.lock("c"))
    assert (revisions[1] == revisions[2], len({*revisions, await store.inbox_revision()})) == (True, 4)


async def test_the_latest_numbers_of_many_conversations_come_at_once(store):
    await write(store, 'ü"', seq=2, events=[event(1), event(2)])
    await write(store, "7", seq=1, events=[event(1)])
    assert await store.latest(['ü"', "7", "none"]) == {'ü"': 2, "7": 1}
    await write(store, "a\\,{b}")
    assert (await store.latest(["a\\,{b}", "NULL"]), await store.latest([])) == ({"a\\,{b}": 0}, {})


@pytest.mark.parametrize("name", ["\ncall 1", ""])
async def test_any_name_can_be_leased_and_released(store, name):
    lease = await store.lock(name)
    assert isinstance(await store.lock(name), Busy)
    await store.release(lease)
    assert isinstance(await store.lock(name), Lease)


async def test_the_outbox_keeps_its_order_and_waits_as_one(store):
    first, second = (Delivery(id=key, conversation_id="c", audience="staff", text=key) for key in "12")
    later = MONDAY + timedelta(seconds=1)
    await write(store, deliveries=[first])
    await store.postpone_delivery((await store.next_deliveries("c"))[""], later, 1)
    await write(store, deliveries=[second])
    assert (await store.undelivered(MONDAY, 9, [""]), await store.undelivered(later, 9, [""])) == ([], [("c", "")])
    for delivery, attempts in ((first, 1), (second, 0)):
        [queued] = (await store.next_deliveries("c")).values()
        assert (queued.delivery, queued.attempts, queued.due_at) == (delivery, attempts, later)
        await store.replace_delivery(queued, ())
    assert (await store.next_deliveries("c"), await store.undelivered(later, 9, [""])) == ({}, [])


async def test_a_delivery_is_sorted_once_into_queues_that_wait_apart(store):
    unsorted = Delivery(id="1", conversation_id="c", audience="staff", text="")
    await write(store, deliveries=[unsorted])
    queued = (await store.next_deliveries("c"))[""]
    for _ in range(2):
        await store.replace_delivery(queued, [replace(unsorted, channel=name) for name in "ab"])
    await store.postpone_delivery((await store.next_deliveries("c"))["a"], MONDAY + timedelta(seconds=1), 1)
    assert (await store.undelivered(MONDAY, 9, ["", "a", "b"]), await store.undelivered(MONDAY, 9, ["a"])) == (
        [("c", "b")],
        [],
    )
    await store.replace_delivery((await store.next_deliveries("c"))["b"], ())
    assert list(await store.next_deliveries("c")) == ["a"]


async def test_arrivals_need_no_lease_and_wait_in_order_until_their_receipts(store):
    one, two, three = (Arrival(id=key, kind="message", channel="sms", text="a\0é") for key in "bac")
    lease = await store.lock("c")
    added = [await store.add_arrival("c", arrival, 2) for arrival in (one, two, replace(one, text="again"), three)]
    assert (added, await store.arrivals("c"), await store.due(MONDAY, 9)) == (
        [True, True, True, False],
        [one, two],
        ["c"],
    )
    await store.commit(lease, commit(receipt=Receipt("b", 1, 1, ())), release=True)
    assert await store.arrivals("c") == [two]
    await store.remove_arrival("c", "a")
    assert (await store.arrivals("c"), await store.due(MONDAY, 9)) == ([], [])


async def test_what_a_channel_keeps_goes_with_its_conversation(store):
    for conversation, key, value in (("c", "k", "1"), ("c", "k", "2é"), ("d", "other", "3")):
        await store.remember(conversation, key, value)
    await store.add_arrival("c", Arrival(id="1", kind="message", channel="sms"), None)
    assert await store.recall("k") == "2é"
    await store.erase(await store.lock("c"))
    assert (await store.recall("k"), await store.recall("other"), await store.arrivals("c")) == (None, "3", [])


async def test_a_users_memory_is_shared_and_goes_with_the_conversation_that_last_wrote_it(store):
    await write(store, "c", user_id="ann", memory={"b": "1", "a": "2", "gone": "3"})
    await write(store, "d", user_id="ann", memory={"b": '"\\u0000"', "gone": None})
    await write(store, "e", user_id="bob", memory={"a": "4"})
    assert list((await store.memory("ann")).items()) == [("a", "2"), ("b", '"\\u0000"')]
    await store.erase(await store.lock("c"))
    assert (list(await store.memory("ann")), await store.memory("bob"), await store.memory("cy")) == (
        ["b"],
        {"a": "4"},
        {},
    )
