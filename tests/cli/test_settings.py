"""No setting of the command line or the environment is ignored in silence."""

import pytest

BOT = """
from pydantic import BaseModel, SecretStr
from flowkit import Agent, Flow, Runtime, action, collect, confirm, reply

class Login(BaseModel):
    pin: SecretStr

def check(pin: SecretStr) -> bool:
    return pin.get_secret_value() == "4821"

nodes = collect("login", Login), confirm("sure", "Unlock?"), action("right", check), reply("done", "Unlocked.")
agent = Agent("bank", flows=[Flow("unlock", *nodes, examples=["unlock my card"])])
plain, keyed = Runtime(agent), Runtime(agent, secret_key="the key in the code")
"""


def send(shell, app, text, key):
    (shell.folder / "bot.py").write_text(BOT)
    return shell.run("send", "c", text, "--app", f"bot:{app}", variables={"FLOWKIT_SECRET_KEY": key})


def test_a_runtime_gets_the_secret_key_of_the_environment(shell):
    send(shell, "plain", "unlock my card", "the key in the code")
    send(shell, "plain", "4821", "the key in the code")
    assert send(shell, "keyed", "yes", "the key in the code").stdout == "Unlocked.\n"


def test_two_different_secret_keys_are_refused_and_neither_is_shown(shell):
    result = send(shell, "keyed", "hello", "the key outside")
    assert (result.returncode, "FLOWKIT_SECRET_KEY differs" in result.stderr) == (1, True)
    assert not any(key in result.stderr for key in ("the key outside", "the key in the code"))


@pytest.mark.parametrize("options", [["--web", "c1"], ["--web", "--timezone", "Europe/Paris"], ["--port", "0"]])
def test_the_demo_refuses_an_option_that_it_would_not_use(shell, options):
    result = shell.run("demo", *options)
    assert (result.returncode, "--web" in result.stderr) == (1, True)
