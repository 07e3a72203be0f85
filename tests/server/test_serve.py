"""The command: how it starts, what it prints, and how it stops."""

import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.processes import APP, wait_for
from tests.support.serving import ANA, data_of, served, token


def test_with_no_key_it_makes_one_binds_to_loopback_and_logs_no_credentials(tmp_path):
    with served(tmp_path, "--anonymous", variables={}) as server:
        key = server.started["staff_key"]
        assert (server.url.startswith("http://127.0.0.1:"), len(key)) == (True, 48)
        assert [server.call("GET", "/v1/inbox", who=who).status_code for who in (key, ANA, None)] == [200, 401, 401]
        made = server.post("/v1/tokens", who=None)
        assert server.call("POST", "/v1/tokens", {"conversation_id": "theirs"}, who=None).status_code == 403
        path = f"/v1/conversations/{made['conversation_id']}"
        assert server.post(f"{path}/messages?token={made['token']}", {"text": "explode"}, who=made["token"])
        with server.socket(made["conversation_id"], made["token"], f"?token={made['token']}"):
            pass
        server.process.send_signal(signal.SIGINT)
        out, err = server.process.communicate(timeout=60)
    assert ("RuntimeError" in err, "Traceback" in err) == (True, False)
    assert not any(secret in out + err for secret in (key, made["token"], "hunter2"))


def test_a_bot_that_logs_everything_gets_no_phone_number_or_token_from_a_url(tmp_path):
    (tmp_path / "loud.py").write_text(
        "import logging\nfrom flowkit.demo import agent\nlogging.basicConfig(level='DEBUG')\n"
        "logging.getLogger('flowkit').setLevel('CRITICAL')"
    )
    with served(tmp_path, app="loud:agent") as server:
        theirs = token(phone := "sms:+15550100123")
        server.post(f"/v1/conversations/{phone}/messages?token={theirs}", {"text": "hi"}, who=theirs)
        with server.socket(phone, theirs, f"?token={theirs}"):
            pass
        with pytest.raises(InvalidStatus):
            server.socket(phone, None)
        server.process.terminate()
        logged = "".join(server.process.communicate(timeout=60))
    assert ("5550100123" in logged, theirs[-20:] in logged) == (False, False)


def test_it_does_due_work(server):
    at = (datetime.now(UTC) + timedelta(seconds=0.2)).isoformat()
    run = server.post("/v1/flows/double/runs", {"values": {"amount": 1}, "at": at})
    wait_for(lambda: "Doubled." in server.call("GET", f"/v1/conversations/{run['conversation_id']}/events").text)


def test_sigterm_finishes_running_turns_and_ends_idle_streams(tmp_path):
    (tmp_path / "hang").touch()
    with served(tmp_path) as server, ThreadPoolExecutor() as pool:
        by_http, by_socket = server.customer(), server.customer()
        sending = pool.submit(by_http.send, "work hard")
        with server.stream("GET", "/v1/conversations/idle/events") as idle, server.socket(by_socket.id, ANA) as wire:
            wire.send('{"type": "send", "text": "work hard"}')
            wait_for(lambda: len(server.shell.ledger()) == 2)
            server.process.terminate()
            assert list(data_of(idle.iter_lines())) == []
            (tmp_path / "hang").unlink()
            with pytest.raises(ConnectionClosed, match="1012"):
                while True:
                    wire.recv(30)
        assert sending.result()["text"] == "Working.\nWorked."
        assert (server.process.wait(60), server.process.stderr.read()) == (0, "")
        assert "Worked." in server.shell.run("show", by_socket.id).stdout


def test_what_cannot_start_says_why_in_a_line(shell):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cases = {
            "cannot_listen.*already in use": (["--port", str(taken.getsockname()[1])], {}),
            "not an origin": (["--origin", "*"], {}),
            "Did you mean 'streams'": (["--limit", "stream=5"], {}),
            "must be like 'ana=KEY": ([], {"FLOWKIT_STAFF_KEYS": "hunter2"}),
            "under 16 characters.*openssl rand": ([], {"FLOWKIT_STAFF_KEY": "hunter2"}),
            "32 characters": ([], {"FLOWKIT_TOKEN_SECRET": "hunter2"}),
        }
        started = {
            why: shell.spawn("serve", "--app", APP, "--port", "0", *options, variables=variables)
            for why, (options, variables) in cases.items()
        }
        for why, process in started.items():
            out, err = process.communicate(timeout=60)
            assert (process.returncode, out, err.count("\n"), "hunter2" in err) == (1, "", 1, False)
            assert re.search(why, err)
