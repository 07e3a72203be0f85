"""What all commands share: their options, opening the runtime, and turning a refusal into one line."""

import asyncio
import importlib
import json
import logging
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any

import click

from flowkit.cli.output import one_line, print_json, tolerate_any_text
from flowkit.runtime.host import Host
from flowkit.runtime.loading import load_app
from flowkit.runtime.runtime import Runtime, host_for
from flowkit.state.errors import FlowkitError, InvalidInput, suggest
from flowkit.stores import DEFAULT_URL

Command = Callable[..., Coroutine[Any, Any, None]]

app_option = click.option(
    "--app", envvar="FLOWKIT_APP", metavar="MODULE:NAME", help="An agent, a list of agents or a runtime."
)


by_option = click.option("--by", metavar="NAME", envvar="FLOWKIT_OPERATOR", help="Who you are, for the record.")


_CHANNELS = {
    "sms": ("twilio", "SMS"),
    "whatsapp": ("twilio", "WhatsApp"),
    "voice": ("twilio", "ConversationRelay"),
    "chatwoot": ("chatwoot", "Chatwoot"),
    "slack": ("slack", "Slack"),
    "webhook": ("webhook", "Webhook"),
}
channel_option = click.option(
    "--channel",
    "channels",
    multiple=True,
    envvar="FLOWKIT_CHANNELS",
    metavar="NAME",
    help=f"One of {', '.join(_CHANNELS)}, with its settings from the environment. Repeatable.",
)


def command(function: Command) -> Callable[..., None]:
    """Adds --store as well, and runs the coroutine."""

    @click.option("--store", envvar="FLOWKIT_STORE", metavar="URL", help=f"[default: the app's, or {DEFAULT_URL}]")
    @plain_command
    @wraps(function)
    def run(**options: Any) -> None:
        asyncio.run(_until_terminated(function(**options)))

    return run


def plain_command(function: Callable[..., None]) -> Callable[..., None]:
    """Adds --json, and prints a refusal in one line."""

    @click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
    @wraps(function)
    def run(**options: Any) -> None:
        tolerate_any_text()
        logging.getLogger("flowkit").addHandler(logging.NullHandler())  # Commands print errors themselves.
        try:
            with refusals(as_json=options["as_json"]):
                function(**options)
        except asyncio.CancelledError:
            sys.exit(128 + signal.SIGTERM)
        except KeyboardInterrupt:
            click.echo(err=True)
            sys.exit(130)

    return run


@contextmanager
def refusals(*, as_json: bool) -> Iterator[None]:
    try:
        yield
    except FlowkitError as error:
        complain(error, as_json=as_json)
        sys.exit(1)


async def _until_terminated(work: Coroutine[Any, Any, None]) -> None:
    """SIGTERM cancels the command, whose runtime then closes as usual: after the turns that it has in hand."""
    task = asyncio.current_task()
    assert task
    with suppress(NotImplementedError):  # Windows has no such handlers.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, lambda: task.cancelling() or task.cancel())
    await work


def json_option(name: str, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(
            f"""{name} is not JSON ({error}). Write it as '{{"name": "value"}}' or '"text"'."""
        ) from None


def complain(error: FlowkitError, *, as_json: bool) -> None:
    if as_json:
        print_json({"error": {"code": error.code, "message": str(error)}})
    click.echo(f"Error ({error.code}): {one_line(str(error))}", err=True)


def runtime_for(app: str | None, store: str | Host | None, *, create: bool, channels: Sequence[str] = ()) -> Runtime:
    """Only a command that starts conversations may `create` a store, and only those need an app."""
    found = load_app(app) if app or create else None
    return configured(found if isinstance(found, Runtime) else Runtime(found), store, create=create, channels=channels)


def configured(runtime: Runtime, store: str | Host | None, *, create: bool, channels: Sequence[str] = ()) -> Runtime:
    """Apply the command's options and the environment to a runtime that has not opened."""
    host = host_for(runtime)
    names = dict.fromkeys(",".join(channels).replace(",", " ").split())
    added = [_channel(name) for name in names if name not in host.channels]
    host.configure(store=store, channels=added, secret_key=os.environ.get("FLOWKIT_SECRET_KEY"), may_create=create)
    if not create and host.store_url == "memory:":
        raise InvalidInput("a memory store ends with its process, so there is nothing to look at. Pass --store URL.")
    return runtime


def command_line(runtime: Runtime, verb: str, subject: str, *more: str, options: Sequence[str] = ()) -> str | None:
    """A command that works if pasted into another terminal, in any folder. None if the store cannot be shared."""
    if (url := host_for(runtime).store_url) == "memory:":
        return None
    script = Path(sys.argv[0]).absolute()
    on_path = shutil.which("flowkit")
    if script.name != "flowkit":
        program = [sys.executable, "-m", "flowkit"]
    else:
        program = ["flowkit" if on_path and Path(on_path).absolute() == script else str(script)]
    flags = [*options, "--store", url]
    rest = [*flags, "--", subject, *more] if subject.startswith("-") else [subject, *more, *flags]
    return shlex.join([*program, verb, *rest])


def _channel(name: str) -> Any:
    if name not in _CHANNELS:
        raise InvalidInput(f"there is no channel {name!r:.60}. {suggest(name, _CHANNELS)}")
    module, kind = _CHANNELS[name]
    return getattr(importlib.import_module(f"flowkit.channels.{module}"), kind)()
