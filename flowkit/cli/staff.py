"""Commands for the people who take over. They need only the store, and never create one."""

import json
from typing import Any

import click

from flowkit.cli.common import app_option, command, command_line, runtime_for
from flowkit.cli.output import age, brief, inert, one_line, print_json, print_labelled, summarise
from flowkit.runtime.runtime import Runtime
from flowkit.state.errors import InvalidInput
from flowkit.state.interrupts import Interrupt
from flowkit.state.text import shorten

_COLOURS = {"customer": "cyan", "bot": "green", "error": "red", "handoff": "yellow", "resumed": "yellow"}


@click.command()
@app_option
@command
async def inbox(app: str | None, store: str | None, as_json: bool) -> None:
    """List what waits on a person, oldest first."""
    async with runtime_for(app, store, create=False) as runtime:
        items: list[Interrupt] = []
        while page := await runtime.inbox(after=items[-1].id if items else None, limit=1000):
            items += page
    if as_json:
        print_json([item.to_json() for item in items])
        return
    for item in items:
        _print_item(runtime, item)
    click.echo(f"{len(items)} waiting." if items else "Nothing is waiting.")


@click.command()
@click.argument("conversation_id", metavar="ID")
@app_option
@command
async def show(conversation_id: str, app: str | None, store: str | None, as_json: bool) -> None:
    """Show a conversation: its state, transcript, notes and tool calls."""
    async with runtime_for(app, store, create=False) as runtime:
        conversation = await runtime.conversation(conversation_id)
        events = await runtime.events(conversation_id)
    if as_json:
        print_json({**conversation.to_json(), "events": [event.to_json() for event in events]})
        return
    click.secho(inert(f"{conversation.id}: {conversation.status}, agent {conversation.agent}"), bold=True)
    if conversation.flow:
        print_labelled("flow    ", f"{conversation.flow}, at {conversation.node or 'its end'}")
    for name, value in conversation.values.items():
        print_labelled("value   ", f"{name} = {brief(value)}")
    day = None
    for event in events:
        at = event.at.astimezone()
        if at.date() != day:
            day = at.date()
            click.secho(f"\n{at:%Y-%m-%d} ({at:%Z})", dim=True)
        if event.type != "done":
            who = event.role or event.type
            text = event.text if event.type == "message" else summarise(event)
            print_labelled(f"{at:%H:%M:%S}  {who:<12}", text, colour=_COLOURS.get(who), dim=who not in _COLOURS)
    for item in conversation.interrupts:
        click.echo()
        _print_item(runtime, item)


@click.command()
@click.argument("conversation_id", metavar="ID")
@click.option("--summary", metavar="TEXT", help="What was done, kept as a note.")
@click.option("--continue", "continue_flow", is_flag=True, help="Go on with the flow, instead of dropping it.")
@click.option("--values", metavar="JSON", help="With --continue: values to set or correct, as an object.")
@click.option("--by", metavar="NAME", help="Who is giving it back.")
@app_option
@command
async def resume(
    conversation_id: str, values: str | None, app: str | None, store: str | None, as_json: bool, **options: Any
) -> None:
    """Give a held conversation back to the bot."""
    try:
        given = None if values is None else json.loads(values)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"""--values is not JSON ({error}). Write it as '{{"name": "value"}}'.""") from None
    async with runtime_for(app, store, create=False) as runtime:
        turn = await runtime.resume(conversation_id, values=given, **options)
    if as_json:
        print_json(turn.to_json())
        return
    click.echo(inert(f"Resumed {conversation_id}."))
    if turn.text:
        print_labelled("bot> ", turn.text, colour="green")
    if turn.pending:
        click.echo("Its flow goes on as soon as a process that runs the bot picks it up.")
    for item in turn.interrupts:
        print_labelled("It is held again: " if item.kind == "handoff" else "Still open: ", item.message)


def _print_item(runtime: Runtime, item: Interrupt) -> None:
    queue = f", queue {item.queue}" if item.queue else ""
    click.secho(one_line(f"{item.conversation_id}  {item.kind}, {age(item.created_at)} ago{queue}"), bold=True)
    print_labelled("  reason     ", item.message)
    if item.flow:
        print_labelled("  flow       ", f"{item.flow} {brief(item.values)}")
    if item.tool:
        print_labelled("  call       ", f"{item.tool} {brief(item.arguments)}")
    for message in [message for message in item.recent if message["role"] == "customer"][-1:]:
        print_labelled("  they said  ", one_line(shorten(message["text"], 200)))
    verb = "resume" if item.kind == "handoff" else "show"
    print_labelled(f"  to {verb:<8}", command_line(runtime, verb, item.conversation_id) or "")
    click.echo()
