import pytest
from pydantic import SecretStr

from flowkit import Agent, Flow, Runtime, reply
from tests.support.chat import refused


def transfer(amount: int): ...


def unlock(pin: SecretStr): ...


def look(thing: object, where: type[int], client: pytest.Config): ...


def twin():
    def find(): ...

    return find


MALFORMED = {
    "a tool with a reserved name": ({"tools": [transfer]}, "cannot be named 'transfer'"),
    "a tool with no name": ({"tools": [lambda: 1]}, "cannot be named '<lambda>'"),
    "a tool that takes a secret": ({"tools": [unlock]}, "no model may see"),
    "a tool whose arguments are not JSON": ({"tools": [look]}, "cannot be stored as JSON"),
    "two tools of one name": ({"tools": [twin(), twin()]}, "two tools are named 'find'"),
    "one tool and no list": ({"tools": unlock}, r"tools=\[find_order\]"),
    "one target and no list": ({"handoffs": "billing"}, r"handoffs=\['billing'\]"),
    "a target that is no name": ({"handoffs": [3]}, "names of agents"),
    "instructions in a list": ({"instructions": ["Be kind."]}, "must be a string"),
    "one guard and no list": ({"input_guards": str.strip}, "must be a list"),
    "a guard of two values": ({"output_guards": [lambda text, other: text]}, "must take one value"),
    "a filter that is no function": ({"input_filter": "last"}, "must be a function"),
    "a missing folder": ({"knowledge": "no/such/folder"}, "not a folder"),
    "a list as knowledge": ({"knowledge": ["a fact"]}, "must be a function"),
    "a prompt and no model": ({"flows": [Flow("f", reply("r", prompt="Greet."))]}, "Give the agent a model"),
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_agent_is_refused_with_the_fix(fault):
    options, fix = MALFORMED[fault]
    with refused("invalid_flow", f"agent 'a': .*{fix}"):
        Agent("a", **options)


@pytest.mark.parametrize(
    "options", [{"max_handoffs": 0}, {"max_model_calls": True}, {"max_history": 10}, {"model_timeout": float("nan")}]
)
def test_a_limit_that_cannot_work_is_refused(options):
    with refused("invalid_input", next(iter(options))):
        Runtime(**options)
