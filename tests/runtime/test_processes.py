"""Real processes, really killed and frozen. The judge is a ledger file that flowkit knows nothing about."""

import asyncio
import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from flowkit import Runtime
from flowkit.stores.sql import LEASE_SECONDS
from tests.support import process_bot
from tests.support.chat import MONDAY
from tests.support.processes import APP, RUNTIME, Shell, wait_for
from tests.support.shop import DONE


@pytest.fixture
def shell(tmp_path, url):
    with closing(Shell(tmp_path, url)) as shell:
        yield shell


def said(shell):
    return [event["text"] for event in shell.json("show", "c1")["events"] if event["type"] == "message"]


def killed(shell, where, text, *options):
    (shell.folder / f"die-{where}").touch()
    assert shell.spawn_send(text, *options).wait(60) == -signal.SIGKILL


def test_a_kill_inside_the_refund_is_an_unknown_outcome_and_never_a_second_refund(shell):
    shell.send("refund AB-1234, damaged")
    killed(shell, "paying", "yes", "--message-id", "m2")
    turn = shell.send("hello?")
    assert (turn["status"], "still checking" in turn["text"]) == ("waiting", True)
    assert "couldn't confirm" in shell.send("yes", "--message-id", "m2")["text"]
    [item] = shell.json("inbox")
    assert (item["kind"], item["tool"]) == ("failure", "pay_refund")
    assert "unknown" in shell.run("inbox").stdout
    assert shell.ledger() == ["paid AB-1234"]
    assert said(shell).count("yes") == 1


def test_the_same_message_id_finishes_a_killed_idempotent_call_with_the_same_key(shell):
    killed(shell, "booking", "book it", "--message-id", "m1")
    turn = shell.send("book it", "--message-id", "m1")
    assert (turn["text"], [event["seq"] for event in turn["events"]]) == ("Booked B1.", [1, 2, 3, 4, 5, 6])
    first, second = shell.ledger()
    assert first == second


def test_an_open_runtime_finishes_a_turn_that_died_between_two_effects(shell):
    shell.send("buy it")
    killed(shell, "between", "yes")
    shell.spawn("chat", "someone-else", "--app", APP)
    wait_for(lambda: said(shell)[-1] == "Bought with C1.")
    assert (shell.ledger(), shell.json("inbox")) == (["charged", "shipped"], [])


@pytest.mark.each_store
def test_two_processes_with_the_same_yes_pay_one_refund(shell):
    shell.send("refund AB-1234, damaged")
    processes = [shell.spawn_send("yes") for _ in range(2)]
    texts = [json.loads(process.communicate(timeout=60)[0])["text"] for process in processes]
    assert (texts.count(DONE), shell.ledger()) == (1, ["paid AB-1234"])


def test_a_slow_tool_keeps_its_lease_and_the_other_process_waits(shell):
    shell.send("refund AB-1234, damaged")
    (shell.folder / "hang").touch()
    first = shell.spawn_send("yes")
    wait_for(shell.ledger)
    second = shell.spawn_send("thanks")
    with pytest.raises(subprocess.TimeoutExpired):
        second.wait(LEASE_SECONDS + 2)
    (shell.folder / "hang").unlink()
    assert (first.wait(60), second.wait(60)) == (0, 0)
    assert said(shell)[-3:] == [DONE, "thanks", "You're welcome."]


def freeze_in_the_payment(shell):
    """Returns the frozen process, and the item that another has opened for its call."""
    shell.send("buy it")
    (shell.folder / "hang").touch()
    frozen = shell.spawn_send("yes")
    wait_for(shell.ledger)
    frozen.send_signal(signal.SIGSTOP)
    [item] = shell.send("hello?")["interrupts"]
    (shell.folder / "hang").unlink()
    return frozen, item


def refusals(shell, item, *options):
    answers = (shell.run("answer", item["id"], verdict, "--json", *options) for verdict in ("retry", "did_not_happen"))
    return [json.loads(answer.stdout)["error"]["code"] for answer in answers]


@pytest.mark.each_store
def test_a_frozen_holder_cannot_commit_late(shell):
    frozen, _ = freeze_in_the_payment(shell)
    before = shell.json("show", "c1")
    frozen.send_signal(signal.SIGCONT)
    assert json.loads(frozen.communicate(timeout=60)[0])["error"]["code"] == "lock_lost"
    after = shell.json("show", "c1")
    assert after["events"][: len(before["events"])] == before["events"]
    assert [event["type"] for event in after["events"][len(before["events"]) :]] == ["tool_result", "done"]
    assert (after["node"], shell.ledger()) == ("payment", ["charged"])


@pytest.mark.each_store
def test_a_call_in_a_frozen_worker_may_still_run_until_that_wakes_and_attaches_its_result(shell):
    frozen, item = freeze_in_the_payment(shell)
    assert (item["running"], f"process {frozen.pid} " in item["worker"]) == (True, True)
    assert not {"retry", "did_not_happen"} & set(item["verdicts"])
    assert "stopped" not in item["message"]
    assert refusals(shell, item) == ["still_running"] * 2
    frozen.send_signal(signal.SIGCONT)
    frozen.communicate(timeout=60)
    [item] = shell.json("inbox")
    assert (item["running"], item["late_result"]) == (False, {"status": "ok", "result": "C1"})
    assert refusals(shell, item, "--force") == ["invalid_verdict"] * 2
    assert shell.json("answer", item["id"], "went_through", "--app", APP)["text"].endswith("Bought with C1.")
    assert shell.ledger() == ["charged", "shipped"]


@pytest.mark.each_store
@pytest.mark.parametrize("killed_first", [True, False])
def test_a_retry_needs_force_only_until_the_frozen_worker_has_been_killed(shell, killed_first):
    frozen, item = freeze_in_the_payment(shell)
    if killed_first:
        frozen.kill()
        frozen.wait(60)
        [item] = shell.json("inbox")
    assert (item["running"], "retry" in item["verdicts"]) == (not killed_first, killed_first)
    force = [] if killed_first else ["--force"]
    assert shell.json("answer", item["id"], "retry", *force, "--app", APP)["text"] == "Bought with C1."
    assert shell.ledger() == ["charged", "charged", "shipped"]


def test_processes_that_start_together_share_one_new_store(shell):
    processes = [shell.spawn("send", f"c{number}", "get me a person", "--app", APP) for number in range(4)]
    assert [process.wait(60) for process in processes] == [0] * 4
    assert len(shell.json("inbox")) == 4


def test_the_words_of_a_turn_whose_caller_died_reach_the_customer_at_their_next_message(shell):
    killed(shell, "booking", "book it")
    assert shell.send("hello?")["text"].startswith("Booked B1.")


def test_a_scheduled_run_waits_overnight_and_is_approved_from_the_command_line(shell, url):
    async def schedule():
        async with Runtime(process_bot.agent, store=url, clock=lambda: MONDAY) as runtime:
            await runtime.start("c1", "payout", at=MONDAY + timedelta(hours=8))

    asyncio.run(schedule())
    worker = shell.spawn("worker", "--app", RUNTIME)
    [item] = wait_for(lambda: shell.json("inbox"))
    worker.terminate()
    assert worker.wait(60) == 0
    assert shell.json("answer", item["id"], "approve", "--by", "dana")["pending"]
    shell.spawn("worker", "--app", RUNTIME)
    wait_for(lambda: "Paid P1." in shell.ledger("channel"))
    assert shell.ledger() == ["paid out"]


def test_sigterm_lets_a_running_effect_finish(shell):
    shell.send("buy it")
    (shell.folder / "hang").touch()
    process = shell.spawn_send("yes")
    wait_for(shell.ledger)
    process.terminate()
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    (shell.folder / "hang").unlink()
    assert (process.wait(60), said(shell)[-1]) == (128 + signal.SIGTERM, "Bought with C1.")


def approve_and_kill(shell, point, with_app):
    """Gives how it ended, or None if the process outlived every commit."""
    [item] = shell.send("pay me out")["interrupts"]
    answer = ("answer", item["id"], "approve")
    if not with_app:
        shell.json(*answer)
    (shell.folder / "die-at-commit").write_text(str(point))
    if shell.run(*(answer if with_app else ("worker", "--once")), "--app", RUNTIME).returncode == 0:
        return None
    if with_app and point == 0:
        shell.json(*answer)  # It was never acknowledged, so the operator tries again.
    assert shell.run("worker", "--once", "--app", RUNTIME).returncode == 0
    shown = shell.json("show", "c1")
    assert [event["verdict"] for event in shown["events"] if event["type"] == "answered"] == ["approve"]
    return len(shell.ledger()), [item["kind"] for item in shown["interrupts"]], shell.ledger("channel")[-1][:8]


@pytest.mark.parametrize("with_app", [True, False])
def test_a_kill_at_every_commit_of_an_approved_refund_loses_no_answer_and_pays_at_most_once(tmp_path, with_app):
    def attempt(point):
        (folder := tmp_path / str(point)).mkdir()
        with closing(Shell(folder)) as shell:
            return approve_and_kill(shell, point, with_app)

    paid, flagged = (1, [], "Paid P1."), (["failure"], "I couldn")
    # Around the commits of the answer (with the app), the intent and the result.
    expected = [paid, paid] * with_app + [paid, (0, *flagged), (1, *flagged), paid, None]
    with ThreadPoolExecutor(len(expected)) as pool:
        assert list(pool.map(attempt, range(len(expected)))) == expected


def test_a_kill_at_any_commit_of_a_models_tool_call_never_repeats_it(tmp_path):
    def check(point):
        (folder := tmp_path / str(point)).mkdir()
        send = ("send", "c1", "take my money", "--message-id", "m1", "--app", "tests.support.process_bot:cashier")
        with closing(Shell(folder)) as shell:
            (folder / "die-at-commit").write_text(str(point))
            assert shell.run(*send).returncode == -signal.SIGKILL
            turn = shell.json(*send)
        # Between the commits of the intent and of the result, nobody can know.
        unknown = point in (1, 2)
        assert [item["kind"] for item in turn["interrupts"]] == ["failure"] * unknown
        assert turn["text"].startswith("I couldn't confirm" if unknown else 'Result: "C1"')
        assert shell.ledger() == ["charged"] * (point != 1)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(check, range(6)))


def test_an_agent_that_is_killed_as_it_takes_over_still_gets_the_message(shell):
    send = ("send", "c1", "book it", "--message-id", "m1", "--app", "tests.support.process_bot:team")
    (shell.folder / "die-arriving").touch()
    assert shell.run(*send).returncode == -signal.SIGKILL
    assert (shell.json(*send)["text"], shell.ledger().count("charged")) == ("Booked B1.", 1)
