"""Commands that look at a bot without running it."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flowkit.authoring.agent import Agent
from flowkit.authoring.locations import NOWHERE, Location, place_of
from flowkit.authoring.team import catalog_of, flows_by_name
from flowkit.cli.common import app_option, plain_command, refusals, runtime_for
from flowkit.cli.output import one_line, print_json, tolerate_any_text
from flowkit.drawing.charts import charts_of
from flowkit.drawing.mermaid import mermaid
from flowkit.drawing.svg import svg
from flowkit.runtime.loading import agents_of
from flowkit.runtime.runtime import host_for
from flowkit.state.errors import FlowError, InvalidInput, NotFound, suggest

if TYPE_CHECKING:
    from flowkit.testing.checks.findings import Finding

_MOST_IDS = 10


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
        scope = _count(flows, "flow") + (
            "" if conversations is None else f" and {_count(conversations, 'conversation')}"
        )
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
    tolerate_any_text()
    with refusals(as_json=False):
        agents = _agents(app)
        flows = catalog_of(agents)
        if flow is not None and flow not in flows:
            raise NotFound(f"there is no flow {flow!r:.200}. {suggest(flow, flows)}")
    charts = charts_of(agents, None if flow is None else flows[flow])
    click.echo(svg(charts) if kind == "svg" else mermaid(charts), nl=False)


def _agents(app: str | None) -> Sequence[Agent]:
    """What the app prints as it is imported must not end up in a drawing, or in JSON."""
    with redirect_stdout(sys.stderr):
        agents = agents_of(app)
    if not agents:
        raise InvalidInput(f"--app {app!r} is a runtime with no agent. Name one that has the bot.")
    flows_by_name(agents)
    return agents


async def _check(app: str | None, url: str | None) -> tuple[list["Finding"], int, int | None]:
    """Also gives how many flows and conversations were checked."""
    from flowkit.testing.checks.bot import check_bot
    from flowkit.testing.checks.deploys import check_store
    from flowkit.testing.checks.findings import Finding

    try:
        agents = _agents(app)
    except FlowError as error:
        # Each of these says what is wrong, and then what to do.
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


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
