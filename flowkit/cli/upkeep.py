"""Commands that keep a store going: its due work, and what is kept in it."""

import asyncio
import logging
import re
from contextlib import suppress
from datetime import timedelta

import click

from flowkit.cli.common import app_option, channel_option, command, runtime_for
from flowkit.cli.output import inert, print_json
from flowkit.runtime.runtime import host_for
from flowkit.state.errors import InvalidInput, NotFound

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks", "": "days"}


@click.command()
@click.option("--once", is_flag=True, help="Do what is due now, and exit.")
@channel_option
@app_option
@command
async def worker(once: bool, channels: tuple[str, ...], app: str | None, store: str | None, as_json: bool) -> None:
    """Carry on answered flows, and see to schedules, deadlines and deliveries, until stopped."""
    runtime = runtime_for(app, store, create=True, channels=channels)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    async with runtime:
        if once:
            await runtime.run_due()
            return
        click.echo(inert(f"Working on {host_for(runtime).store_name}. Ctrl-C or SIGTERM stops it."), err=True)
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()


@click.command()
@click.argument("conversation_id", metavar="[ID]", required=False)
@app_option
@command
async def export(conversation_id: str | None, app: str | None, store: str | None, as_json: bool) -> None:
    """Print the events of one conversation, or of all, as JSON Lines."""
    async with runtime_for(app, store, create=False) as runtime:
        if conversation_id is not None:
            for event in await runtime.events(conversation_id):
                print_json(event.to_json())
            return
        async for each in host_for(runtime).conversation_ids():
            with suppress(NotFound):  # Forgotten meanwhile.
                for event in await runtime.events(each):
                    print_json(event.to_json())


@click.command()
@click.argument("conversation_id", metavar="ID")
@app_option
@command
async def forget(conversation_id: str, app: str | None, store: str | None, as_json: bool) -> None:
    """Erase a conversation for good, open work included."""
    async with runtime_for(app, store, create=False) as runtime:
        await runtime.forget(conversation_id)
    if as_json:
        print_json({"forgotten": 1})
    else:
        click.echo(inert(f"Forgot {conversation_id}."))


@click.command()
@click.option("--older-than", required=True, metavar="AGE", help="Idle for at least this long: 90d, 12h, 30m.")
@app_option
@command
async def prune(older_than: str, app: str | None, store: str | None, as_json: bool) -> None:
    """Erase idle conversations, except those with open work."""
    if not (match := re.fullmatch(r"([0-9]{1,7}) ?([smhdw]?)", older_than.strip())):
        raise InvalidInput(
            f"--older-than {older_than!r:.40} is not an age. Write a whole number and a unit, as in 90d."
        )
    async with runtime_for(app, store, create=False) as runtime:
        count = await runtime.prune(timedelta(**{_UNITS[match[2]]: int(match[1])}))
    if as_json:
        print_json({"forgotten": count})
    else:
        click.echo(f"Forgot {count} conversation{'' if count == 1 else 's'}.")
