"""These commands test a bot: `test` replays transcripts, `record` makes one, and `explore` simulates customers."""

import asyncio
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flowkit.cli.common import app_option, command, plain_command, runtime_for
from flowkit.cli.output import escape, print_json
from flowkit.runtime.host import Customer
from flowkit.runtime.loading import load_app
from flowkit.runtime.runtime import host_for
from flowkit.state.errors import Conflict, InvalidInput, NotFound
from flowkit.state.snapshot import Snapshot

# Each command imports its part of flowkit.testing itself, so that no other command waits for that.
if TYPE_CHECKING:
    from flowkit.testing.coverage import Covered
    from flowkit.testing.transcripts.replay import Player

_SKIPPED_FOLDERS = ("__snapshots__", "node_modules", "site-packages")


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--update", is_flag=True, help="Rewrite the turns that differ with what the bot does now.")
@app_option
@plain_command
def test(paths: tuple[Path, ...], update: bool, app: str | None, as_json: bool) -> None:
    """Replay transcripts: files, or the .chat files in folders, by default in this one. No real tool is called."""
    from flowkit.testing.transcripts.replay import Player

    files, results = list(dict.fromkeys(_transcripts(paths or [Path()]))), []
    with Player(load_app(app)) as player:
        for path in files:
            status, problem = _replay(player, path, update=update)
            results.append({"path": str(path), "status": status, "problem": problem})
            if not as_json:
                click.echo(
                    click.style(f"{status:8}", fg="red" if status == "failed" else "green")
                    + escape(problem or str(path))
                )
        coverage = player.report(player.sandbox.app.agents.values())
    failed = sum(result["status"] == "failed" for result in results)
    if as_json:
        print_json({"transcripts": results, "coverage": list(map(asdict, coverage))})
    else:
        _print_coverage(coverage)
        click.echo(f"\n{len(files) - failed} passed, {failed} failed.")
    sys.exit(bool(failed))


@click.command()
@click.argument("conversation_id", metavar="ID")
@click.option("--output", type=click.Path(path_type=Path), metavar="FILE", help="A new file to write it to.")
@app_option
@command
async def record(conversation_id: str, output: Path | None, app: str | None, store: str | None, as_json: bool) -> None:
    """Print a stored conversation as a transcript for `flowkit test`, with personal values replaced."""
    from flowkit.testing.transcripts import recording

    bot = load_app(app)
    # The store is opened without the app, so that none of its due work runs here.
    async with runtime_for(None, store or host_for(runtime_for(app, None, create=True)), create=False) as runtime:
        events, stored = await runtime.events(conversation_id), await host_for(runtime).load(conversation_id)
    snapshot = stored.snapshot if stored else Snapshot("")
    customer = Customer(snapshot.user_id, snapshot.locale, snapshot.timezone)
    made = await asyncio.to_thread(recording.record, bot, events, customer)
    problem = made.difference and made.difference.describe(str(output or "transcript"))
    if output:
        _write(output, made.text, "x")
    if as_json:
        print_json({"transcript": made.text, "problem": problem, "review": made.review})
    elif not output:
        click.echo(made.text.encode(), nl=False)
    if made.review and not as_json:
        click.echo(escape(f"Kept, so check that these are not personal: {', '.join(made.review)}"), err=not output)
    if problem:
        click.echo(escape(f"Today's bot does not replay it as it happened.\n{problem}"), err=True)


@click.command()
@click.option("--customers", default=200, show_default=True, type=click.IntRange(1, 1_000_000), metavar="N")
@click.option("--seed", default=0, show_default=True, help="The same seed plays the same customers.")
@app_option
@plain_command
def explore(customers: int, seed: int, app: str | None, as_json: bool) -> None:
    """Play made-up customers, with made-up tools, and report crashes, silences and dead ends."""
    from flowkit.testing.exploring.search import Explorer

    found = Explorer(load_app(app)).explore(customers, seed)
    if as_json:
        print_json(asdict(found))
        sys.exit(bool(found.findings))
    for finding in found.findings:
        where = "".join(f", {what} {name!r}" for what, name in (("flow", finding.flow), ("node", finding.node)) if name)
        click.secho(escape(f"{finding.kind.replace('_', ' ').capitalize()}{where}: {finding.message}\n"), fg="red")
        click.echo(escape("\n".join(f"    {line}".rstrip() for line in finding.transcript.split("\n"))))
    _print_coverage(found.coverage)
    for name in found.untyped:
        click.echo(escape(f"Unexplored: what follows {name}. Give it a return type whose values can be made up."))
    for name in found.unanswered:
        fix = "Check its rules, or give it Field(examples=[…]) that they accept."
        click.echo(escape(f"Unexplored: what follows {name}, which turned down every answer. {fix}"))
    click.echo(f"\n{customers:,} customers found {len(found.findings)} problem{'s' * (len(found.findings) != 1)}.")
    sys.exit(bool(found.findings))


def _transcripts(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        found = [path] if path.is_file() else sorted(path.rglob("*.chat"))
        found = [one for one in found if not any(map(_is_skipped, one.relative_to(path).parts))]
        if not found:
            raise NotFound(f"there is no .chat file at {path.absolute()}. Write one, or make one with flowkit record.")
        yield from found


def _is_skipped(folder: str) -> bool:
    return folder.startswith(".") or folder in _SKIPPED_FOLDERS


def _replay(player: "Player", path: Path, *, update: bool) -> tuple[str, str | None]:
    from flowkit.testing.transcripts.lines import BadTranscript, read, text_of

    try:
        replay = player.play(read(path))
    except BadTranscript as error:
        return "failed", str(error)
    if replay.difference is None:
        return "passed", None
    if obstacle := replay.gap if update else replay.difference:
        return "failed", obstacle.describe(str(path))
    _write(path, text_of(replay.lines), "w")
    return "updated", replay.difference.describe(str(path))


def _write(path: Path, text: str, mode: str) -> None:
    try:
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise Conflict(f"{path} exists, and was left as it is. Choose another name.") from None
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written: {error.strerror}. Check its folder.") from None


def _print_coverage(coverage: Sequence["Covered"]) -> None:
    width = max((len(one.flow) for one in coverage), default=0) + 4
    click.echo(f"\n{'Flow':{width}}  Nodes  Branches  Missed")
    for one in coverage:
        nodes = f"{one.nodes - len(one.missed_nodes)}/{one.nodes}"
        branches = f"{one.branches - len(one.missed_branches)}/{one.branches}"
        missed = ", ".join([*one.missed_nodes, *one.missed_branches])
        click.echo(escape(f"{one.flow:{width}}{nodes:>7}{branches:>10}  {missed}".rstrip()))
