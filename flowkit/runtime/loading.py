"""Imports the bot that `--app module:name` names."""

import importlib
import os
import sys
import traceback

from flowkit.authoring.agent import Agent
from flowkit.authoring.shapes import describe
from flowkit.authoring.team import agents_by_name
from flowkit.runtime.runtime import Runtime
from flowkit.state.errors import FlowkitError, suggest


class BadApp(FlowkitError):
    code = "invalid_app"


def agents_of(app: str | None) -> tuple[Agent, ...]:
    found = load_app(app)
    return found.agents if isinstance(found, Runtime) else tuple(agents_by_name(found).values())


def load_app(app: str | None) -> Runtime | Agent | list[Agent]:
    if not app:
        raise BadApp("this command needs a bot. Name one, as in --app flowkit.demo:agent.")
    module_name, _, name = app.partition(":")
    if not (name.isidentifier() and all(part.isidentifier() for part in module_name.split("."))):
        raise BadApp(f"--app {app!r} is not of the form module:name. For `agent` in bot.py, write --app bot:agent.")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        module = importlib.import_module(module_name)
    except FlowkitError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            fix = "Run this in its folder, and leave out '.py'."
            raise BadApp(f"--app {app!r}: there is no module {module_name!r}. {fix}") from None
        frames = [frame for frame in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in frame.filename]
        where = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
        raise BadApp(f"--app {app!r}: importing it failed{where} with {describe(error)}") from None
    apps: dict[str, Runtime | Agent | list[Agent]] = {key: one for key, one in vars(module).items() if _is_app(one)}
    if name not in apps:
        what = "is not an agent, a list of agents or a runtime" if hasattr(module, name) else "does not exist"
        raise BadApp(f"--app {app!r}: {name!r} {what}. {suggest(name, apps)}")
    return apps[name]


def _is_app(value: object) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(isinstance(item, Agent) for item in value)
    return isinstance(value, Agent | Runtime)
