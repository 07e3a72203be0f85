"""These commands help to write a bot without running it: `new`, `check` and `graph`."""

import asyncio
import shlex
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flowkit.authoring.agent import Agent
from flowkit.authoring.locations import NOWHERE, Location, place_of
from flowkit.authoring.team import catalog_of, flow_named, flows_by_name
from flowkit.cli.common import app_option, exit_on_error, plain_command, runtime_for
from flowkit.cli.output import one_line, print_json, print_result
from flowkit.drawing.charts import charts_of
from flowkit.drawing.mermaid import mermaid
from flowkit.drawing.svg import svg
from flowkit.runtime.loading import agents_of
from flowkit.runtime.runtime import host_for
from flowkit.state.errors import Conflict, FlowError, InvalidInput

if TYPE_CHECKING:
    from flowkit.testing.checks.findings import Finding

_MOST_IDS = 10
_FILES = {
    "bot.py": "bot.py",
    "refund.chat": "tests/refund.chat",
    "test_bot.py": "tests/test_bot.py",
    "pytest.ini": "pytest.ini",
    "gitignore": ".gitignore",
}


@click.command()
@app_option
@click.option(
    "--store", envvar="FLOWKIT_STORE", metavar="URL", help="Also say which of its conversations could not go on."
)
@plain_command
def check(app: str | None, store: str | None, as_json: bool) -> None:
    """Find faults on every path of a bot's flows, without running a tool.

    It exits with 1 if there is an error. Warnings do not fail it. A store is only read.
    """
    found, flows, conversations = asyncio.run(_check(app, store))
    found = [replace(finding, place=_relative(finding.place)) for finding in found]
    errors = sum(finding.error for finding in found)
    warnings = len(found) - errors
    if as_json:
        counts = {"errors": errors, "warnings": warnings, "flows": flows, "conversations": conversations}
        print_json({"findings": [finding.to_json() for finding in found], **counts})
    else:
        for finding in found:
            _print(finding)
        scope = _count(flows, "flow")
        scope += "" if conversations is None else f" and {_count(conversations, 'conversation')}"
        result = f"{_count(errors, 'error')}, {_count(warnings, 'warning')}" if found else "no faults found"
        loaded = all(finding.code != "invalid_flow" for finding in found)
        click.echo(
            f"Checked {scope}: {result}." if loaded else "The bot cannot be loaded, so nothing else was checked."
        )
    sys.exit(1 if errors else 0)


@click.command()
@click.argument("flow", required=False)
@app_option
@click.option("--format", "kind", type=click.Choice(["mermaid", "svg"]), default="mermaid", show_default=True)
def graph(flow: str | None, app: str | None, kind: str) -> None:
    """Draw a bot's flows and the handoffs between its agents, or one FLOW and those that it calls.

    It prints the drawing, as in: flowkit graph --app bot:agent --format svg > bot.svg
    """
    with exit_on_error(as_json=False):
        agents = _agents(app)
        charts = charts_of(agents, None if flow is None else flow_named(flow, agents))
    click.echo(svg(charts) if kind == "svg" else mermaid(charts), nl=False)


def _agents(app: str | None) -> Sequence[Agent]:
    """Load the app's agents. What it prints on import goes to stderr, to stay out of a drawing or JSON."""
    with redirect_stdout(sys.stderr):
        agents = agents_of(app)
    if not agents:
        raise InvalidInput(f"--app {app!r} is a runtime with no agent. Name one that has the bot.")
    flows_by_name(agents)
    return agents


async def _check(app: str | None, url: str | None) -> tuple[list["Finding"], int, int | None]:
    """Return the findings, and the numbers of flows and of conversations that were checked."""
    from flowkit.testing.checks.bot import check_bot
    from flowkit.testing.checks.deploys import check_store
    from flowkit.testing.checks.findings import Finding

    try:
        agents = _agents(app)
    except FlowError as error:
        # A FlowError's first sentence says what is wrong, and the rest says what to do.
        message, stop, fix = str(error).partition(". ")
        place = place_of(error) or _module(app)
        return [Finding("invalid_flow", place, message + stop.strip(), fix.strip() or "Correct that.", True)], 0, None
    flows = len(catalog_of(agents))
    found = await check_bot(agents, _module(app))
    if url is None:
        return found, flows, None
    async with host_for(runtime_for(app, url, create=False)).store_only() as (store, vault):
        stranded, conversations = await check_store(agents, store, vault, _module(app))
    return found + stranded, flows, conversations


def _module(app: str | None) -> Location:
    file = getattr(sys.modules.get((app or "").partition(":")[0]), "__file__", None)
    return Location(file, 1) if file else NOWHERE


def _relative(place: Location) -> Location:
    path, here = Path(place.file), Path.cwd()
    return place._replace(file=str(path.relative_to(here))) if path.is_relative_to(here) else place


def _print(finding: "Finding") -> None:
    where = click.style(one_line(f"{finding.place.file}:{finding.place.line}:"), bold=True)
    severity = click.style(finding.severity, fg="red" if finding.error else "yellow", bold=True)
    subject = ", ".join(f"{what} {name!r}" for what, name in (("flow", finding.flow), ("node", finding.node)) if name)
    message = one_line(f"{subject}: {finding.message}" if subject else finding.message)
    click.echo(f"{where} {severity} ({finding.code}): {message}")
    ids, more = finding.conversations[:_MOST_IDS], len(finding.conversations) - _MOST_IDS
    rest = f" and {more:,} more (--json lists them all)" if more > 0 else ""
    details = {"conversations": ", ".join(ids) + rest, "path": " -> ".join(finding.path), "fix": finding.fix}
    for label, text in details.items():
        if text:
            click.echo(f"  {label}: {one_line(text)}")
    click.echo()


@click.command()
@click.argument("folder", metavar="NAME", type=click.Path(path_type=Path))
@plain_command
def new(folder: Path, as_json: bool) -> None:
    """Write a small bot with its tests into a new folder."""
    try:
        if taken := [name for name in _FILES.values() if (folder / name).exists()]:
            raise Conflict(f"{folder / taken[0]} exists, so nothing was written. Choose another name.")
        (folder / "tests").mkdir(parents=True, exist_ok=True)
        for source, name in _FILES.items():
            (folder / name).write_bytes(Path(__file__).with_name("starter").joinpath(f"{source}.txt").read_bytes())
    except OSError as error:
        raise InvalidInput(f"{folder} cannot be written: {error.strerror}. Choose another name.") from None
    steps = [f"cd {shlex.quote(str(folder))}", "flowkit chat --app bot:agent --trace", "flowkit test --app bot:agent"]
    text = "\n  ".join([f"Wrote {folder / 'bot.py'} and its tests. Try:\n", *steps])
    print_result({"files": [str(folder / name) for name in _FILES.values()]}, text, as_json=as_json)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
