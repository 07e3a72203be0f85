"""What the commands say and refuse when a hold has ended, an outcome is unknown, or a question has changed."""

import os
import pty
import re
import select
import shlex

import pytest

from tests.cli.test_commands import assert_refused, read_until, type_in
from tests.support.processes import APP, wait_for

DOUBT = "tests.support.doubt_bot:agent"


def hint(label, printed):
    return shlex.split(re.search(rf"{label}:? .*?flowkit ((?:answer|resume|reply) .*)", printed)[1])


def test_the_inboxs_commands_cannot_act_on_a_later_hold(shell):
    shell.send("get me a person")
    inbox = shell.run("inbox").stdout
    assert shell.run(*hint("to resume", inbox)).stdout == "Resumed c1.\n"
    assert_refused(shell.run(*hint("to reply", inbox)), "not_held", "has ended")
    assert shell.run("reply", "c1", "Bo here.", "--by", "bo").returncode == 0
    assert_refused(shell.run(*hint("to resume", inbox)), "conflict", "which bo has")
    assert shell.run("resume", "c1").returncode == 0


def test_an_unknown_outcome_comes_with_commands_and_outlasts_a_clean_resume(shell):
    chat = shell.run("chat", "c1", "--app", DOUBT, typed="buy it\nyes\n").stdout
    assert "flowkit resume" not in chat
    held = [chat, shell.run("inbox").stdout, shell.run("show", "c1").stdout]
    assert_refused(shell.run("resume", "c1", "--continue"), "conflict", "went_through")
    resumed = shell.run("resume", "c1").stdout
    assert "Still in the inbox" in resumed
    for printed in (*held, resumed):
        assert "The outcome is unknown" in printed and "failed" not in printed
        verdicts = [hint(label, printed)[2] for label in ("It went through", "It did not go through", "Run it again")]
        assert verdicts == ["went_through", "did_not_happen", "retry"]
    assert "Bought." in shell.run(*hint("It went through", resumed), "--app", DOUBT).stdout
    assert (shell.json("inbox"), len(shell.ledger())) == ([], 1)


def test_a_call_that_may_be_running_is_written_off_only_with_force(shell):
    (shell.folder / "hang").touch()
    chat = shell.spawn("chat", "c1", "--app", DOUBT)
    type_in(chat, "buy it", "yes")
    for printed in (read_until(chat, "--force"), shell.run("inbox").stdout):
        assert ("may still be running" in printed, "Run it again" in printed) == (True, False)
    [item] = shell.json("inbox")
    assert_refused(shell.run("answer", item["id"], "did_not_happen"), "still_running", "force")
    assert shell.run("answer", item["id"], "did_not_happen", "--force").returncode == 0
    assert shell.json("inbox") == []


def test_an_outcome_that_the_customer_has_not_heard_is_shown_to_the_operator(shell):
    [approval] = shell.send("pay me out")["interrupts"]
    shell.run("reply", "c1", "Let me look.")
    answered = shell.run("answer", approval["id"], "approve", "--app", APP).stdout
    for printed in (answered, shell.run("inbox").stdout, shell.run("reply", "c1", "Still here.").stdout):
        assert re.search(r"has not been told this yet.*\s+Paid P1\.", printed)
    assert "bot> Paid P1." in shell.run("resume", "c1").stdout


def test_a_hand_back_that_was_only_saved_is_not_called_done(shell):
    shell.send("refund EF-9012, late")
    arguments = "resume", "c1", "--continue", "--values", '{"order_id": "ZZ-0000"}'
    assert_refused(shell.run(*arguments, "--app", APP), "invalid_value", "order_id")
    saved = shell.run(*arguments).stdout
    assert (saved.startswith("Saved, but not tried yet."), "Resumed" in saved) == (True, False)


@pytest.fixture(params=["pipe", "terminal"])
def keys(request, shell):
    """A chat about a refund that is held before its confirm, and a function that types into it."""
    shell.send("refund EF-9012, late")
    theirs, ours = os.pipe() if request.param == "pipe" else reversed(pty.openpty())
    chat = shell.spawn("chat", "c1", "--app", APP, stdin=theirs)
    read_until(chat, "flowkit resume")

    def press(text):
        os.write(ours, text.encode())
        wait_for(lambda: not select.select([theirs], [], [], 0)[0])

    yield chat, press
    os.close(ours)
    os.close(theirs)


def hand_back(shell, chat):
    shell.json("resume", "c1", "--continue", "--values", '{"order_id": "AB-1234"}')
    read_until(chat, "Refund 40.00 for AB-1234?")


def test_a_line_that_was_begun_before_a_confirm_is_kept_and_confirms_nothing(shell, keys):
    chat, press = keys
    press("yes pl")
    hand_back(shell, chat)
    press("ease\n")
    assert "Done." not in read_until(chat, "Refund 40.00 for AB-1234?")
    assert ("yes please" in shell.run("show", "c1").stdout, shell.ledger()) == (True, [])
    press("yes\n")
    read_until(chat, "Done.")


def test_a_line_that_was_begun_after_a_confirm_answers_it(shell, keys):
    chat, press = keys
    hand_back(shell, chat)
    press("yes please\n")
    assert "Done." in read_until(chat, "bot> ")
