"""An author's first hour: new, chat --trace, test, record and pytest."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from flowkit.cli import main

APP = ("--app", "bot:agent")


@pytest.fixture
def project(tmp_path, monkeypatch):
    assert CliRunner().invoke(main, ["new", str(tmp_path)]).exit_code == 0
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("bot", None)


def run(*arguments):
    return CliRunner().invoke(main, [*arguments, *APP], catch_exceptions=False)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def run_pytest(*options):
    plugins = ["--disable-plugin-autoload", "-p", "flowkit", "-p", "syrupy", "-p", "no:cacheprovider"]
    return subprocess.run([sys.executable, "-m", "pytest", *plugins, *options], capture_output=True, text=True).stdout


def test_new_overwrites_nothing(project):
    (project / "bot.py").write_text("mine")
    result = CliRunner().invoke(main, ["new", str(project)])
    assert (result.exit_code, "exists" in result.stderr, (project / "bot.py").read_text()) == (1, True, "mine")


def test_pytest_runs_the_new_tests_and_transcripts_and_keeps_snapshots(project):
    (project / "tests/test_more.py").write_text(
        "def test_hello(chat, chat_snapshot):\n    chat.send('I want a refund')\n    assert chat == chat_snapshot\n"
    )
    assert "3 passed" in run_pytest("--snapshot-update")
    stored = project / "tests/__snapshots__/test_more/test_hello.chat"
    assert stored.read_text().endswith("customer: I want a refund\nbot: What's the order number?\n")
    stored.write_bytes(b"\xef\xbb\xbf" + stored.read_bytes().replace(b"\n", b" \r\n"))
    edit(project / "tests/refund.chat", "Done.", "Paid.")
    output = run_pytest()
    assert "1 failed, 2 passed" in output
    assert "tests/refund.chat:15: this turn differs" in output


def test_test_reports_coverage_and_updates_only_what_differs(project):
    path = project / "tests/refund.chat"
    before = path.read_text()
    [flow] = json.loads(run("test", "--json").stdout)["coverage"]
    assert (flow["nodes"], flow["missed_nodes"]) == (5, [])
    edit(path, "bot: Refund $42.50", "bot: Pay $42.50")
    (project / "broken.chat").write_text("customer: hi\nwhat?\n")
    result = run("test")
    assert (result.exit_code, "broken.chat:2:" in result.stdout, "0 passed, 2 failed" in result.stdout) == (
        1,
        True,
        True,
    )
    assert (run("test", "tests", "--update").exit_code, path.read_text()) == (0, before)
    edit(path, 'tool: pay_refund {"order_id": "AB-1234"}\nreturns: "R-1234"\n', "")
    assert "pay_refund was called" in run("test", "tests", "--update").stdout
    assert "pay_refund" not in path.read_text()
    assert "no .chat file" in run("test", "missing").stderr


def test_yesterdays_conversation_is_todays_test(project):
    for text in ("refund CD-5678, late. I am on ann@mail.org", "yes"):
        interrupts = json.loads(run("send", "c1", text, "--json").stdout)["interrupts"]
    assert CliRunner().invoke(main, ["answer", interrupts[0]["id"], "approve"]).exit_code == 0
    assert "pay_refund" not in run("record", "c1").stdout  # Recording carries no conversation on.
    run("worker", "--once")
    assert run("record", "c1", "--output", "c1.chat").stderr == ""
    recorded = (project / "c1.chat").read_text()
    assert ("staff: approve\ntool: pay_refund" in recorded, "ann@" in recorded) == (True, False)
    assert run("test", "c1.chat").exit_code == 0
    assert "exists" in run("record", "c1", "--output", "c1.chat").stderr
    assert "no conversation" in run("record", "c2").stderr


def test_explore_fails_with_a_transcript(project):
    edit(project / "bot.py", "is {{ receipt }}.", "is {{ receipt.id }}.")
    result = run("explore", "--customers", "10")
    assert result.exit_code == 1
    assert result.stdout.startswith("Crash, flow 'refund', node 'done'")
    assert "    customer: Yes\n" in result.stdout


@pytest.mark.parametrize("store", ["memory:", "sqlite:///bot.db"])
def test_a_trace_explains_each_reply_and_follows_edits(project, shell, store):
    chat = shell.spawn("chat", "--trace", "--json", "--store", store, *APP)

    def say(text):
        chat.stdin.write(f"{text}\n")
        chat.stdin.flush()
        events = [json.loads(chat.stdout.readline())]
        while events[-1].get("type") != "trace":
            events.append(json.loads(chat.stdout.readline()))
        return [event["text"] for event in events if event.get("role") == "bot"], events[-1]

    assert say("I want a refund for AB-1234")[1] == {
        "type": "trace",
        "rivals": [
            "a request for a flow: StartFlow(refund), SetValue(order_id, AB-1234) (evidence: stated)"
            " -> take, as it has no rival"
        ],
        "understood": ["StartFlow(refund)", "SetValue(order_id, AB-1234)"],
        "nodes": ["refund.claim"],
        "values": {"order_id": "AB-1234"},
    }
    edit(project / "bot.py", '"Refund $', '"Return $')
    assert say("late")[0] == ["Return $42.50 for AB-1234?"]
    edit(project / "bot.py", "agent = ", "agent = = ")
    assert say("what?")[0][0].endswith("Return $42.50 for AB-1234?")
    edit(project / "bot.py", "agent = = ", "agent = ")
    edit(project / "bot.py", "Done.", "Sent.")
    assert say("yes")[0] == ["Sent. Your reference is R-1234."]
    assert "SyntaxError" in chat.communicate(timeout=60)[1]
