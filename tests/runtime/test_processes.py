"""Real processes, really killed and frozen. The judge is a ledger file that flowkit knows nothing about."""

import json
import signal
import subprocess

import pytest

from flowkit.stores.sqlite.leases import LEASE_SECONDS
from tests.support.processes import APP, wait_for
from tests.support.shop import DONE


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
    assert (turn["text"], [event["seq"] for event in turn["events"]]) == ("Booked B1.", [1, 2, 3, 4, 5])
    first, second = shell.ledger()
    assert first == second


def test_an_open_runtime_finishes_a_turn_that_died_between_two_effects(shell):
    shell.send("buy it")
    killed(shell, "between", "yes")
    shell.spawn("chat", "someone-else", "--app", APP)
    wait_for(lambda: said(shell)[-1] == "Bought with C1.")
    assert (shell.ledger(), shell.json("inbox")) == (["charged", "shipped"], [])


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


def test_a_frozen_holder_cannot_commit_late(shell):
    shell.send("buy it")
    (shell.folder / "hang").touch()
    frozen = shell.spawn_send("yes")
    wait_for(shell.ledger)
    frozen.send_signal(signal.SIGSTOP)
    assert shell.send("hello?")["status"] == "waiting"
    before = shell.json("show", "c1")
    (shell.folder / "hang").unlink()
    frozen.send_signal(signal.SIGCONT)
    assert json.loads(frozen.communicate(timeout=60)[0])["error"]["code"] == "lock_lost"
    assert (shell.json("show", "c1"), shell.ledger()) == (before, ["charged"])


def test_processes_that_start_together_share_one_new_store(shell):
    processes = [shell.spawn("send", f"c{number}", "get me a person", "--app", APP) for number in range(4)]
    assert [process.wait(60) for process in processes] == [0] * 4
    assert len(shell.json("inbox")) == 4
