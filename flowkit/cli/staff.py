"""Commands for the people who take over. They need only the store, and never create one."""

import json
from typing import Any

import click

from flowkit.cli.common import app_option, by_option, command, command_line, json_option, runtime_for
from flowkit.cli.output import age, inert, one_line, print_json, print_labelled, summarise
from flowkit.runtime.runtime import Runtime
from flowkit.state.interrupts import Interrupt
from flowkit.state.text import brief, shorten
from flowkit.state.views import Turn

_COLOURS = {
    "customer": "cyan",
    "bot": "green",
    "operator": "magenta",
    "error": "red",
    "handoff": "yellow",
    "resumed": "yellow",
}


@click.command()
@click.option("--kind", help="Only handoff, approval, input, failure or delivery.")
@click.option("--queue", help="Only this queue.")
@click.option("--assignee", metavar="NAME", help="Only what this operator has.")
@app_option
@command
async def inbox(app: str | None, store: str | None, as_json: bool, **filters: Any) -> None:
    """List what waits on a person, oldest first."""
    async with runtime_for(app, store, create=False) as runtime:
        items: list[Interrupt] = []
        while page := await runtime.inbox(after=items[-1].id if items else None, limit=1000, **filters):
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
    for item in conversation.scheduled:
        print_labelled("later   ", f"{item.flow}, at {item.at.astimezone():%Y-%m-%d %H:%M}")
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
    click.echo()
    for interrupt in conversation.interrupts:
        _print_item(runtime, interrupt)


@click.command()
@click.argument("conversation_id", metavar="ID")
@click.option("--summary", metavar="TEXT", help="What was done, kept as a note.")
@click.option("--continue", "continue_flow", is_flag=True, help="Go on with the flow, instead of dropping it.")
@click.option("--values", metavar="JSON", help="With --continue: values to set or correct, as an object.")
@by_option
@app_option
@command
async def resume(
    conversation_id: str, values: str | None, app: str | None, store: str | None, as_json: bool, **options: Any
) -> None:
    """Give a held conversation back to the bot."""
    async with runtime_for(app, store, create=False) as runtime:
        turn = await runtime.resume(conversation_id, values=json_option("--values", values), **options)
    _print_turn(turn, f"Resumed {conversation_id}.", as_json=as_json)


@click.command()
@click.argument("interrupt_id", metavar="INTERRUPT")
@click.argument("verdict")
@click.option("--value", metavar="JSON", help="Replacement arguments, the data asked for, or a result.")
@click.option("--note", metavar="TEXT", help="Why. Staff see it, and so does a model whose call is denied.")
@click.option("--sticky", is_flag=True, help="Give the same verdict to any such error in the rest of the run.")
@by_option
@app_option
@command
async def answer(
    interrupt_id: str,
    verdict: str,
    value: str | None,
    app: str | None,
    store: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Give a verdict on something in the inbox."""
    async with runtime_for(app, store, create=False) as runtime:
        turn = await runtime.answer(interrupt_id, verdict, value=json_option("--value", value), **options)
    _print_turn(turn, f"{'Answered' if turn.events else 'Already answered'}: {verdict}.", as_json=as_json)


@click.command()
@click.argument("conversation_id", metavar="ID")
@click.argument("text")
@by_option
@app_option
@command
async def reply(
    conversation_id: str, text: str, by: str | None, app: str | None, store: str | None, as_json: bool
) -> None:
    """Take a conversation over, and write to the customer."""
    async with runtime_for(app, store, create=False) as runtime:
        turn = await runtime.operator_reply(conversation_id, text, by=by)
    if as_json:
        print_json(turn.to_json())
    else:
        print_labelled("Saved. To give it back to the bot: ", command_line(runtime, "resume", conversation_id) or "")


def _print_turn(turn: Turn, done: str, *, as_json: bool) -> None:
    if as_json:
        print_json(turn.to_json())
        return
    click.echo(inert(done))
    if turn.text:
        print_labelled("bot> ", turn.text, colour="green")
    if turn.pending:
        click.echo("The bot goes on as soon as a process that runs it picks it up.")
    for item in turn.interrupts:
        print_labelled(f"Open ({item.kind}): ", item.message)


def _print_item(runtime: Runtime, item: Interrupt) -> None:
    facts = [
        item.kind,
        f"{age(item.created_at)} ago",
        item.queue and f"queue {item.queue}",
        item.assignee and f"with {item.assignee}",
        item.expires_at and f"expires {item.expires_at.astimezone():%Y-%m-%d %H:%M}",
        item.running and "still running",
    ]
    click.secho(one_line(f"{item.conversation_id}  {', '.join(map(str, filter(None, facts)))}"), bold=True)
    said = [message["text"] for message in item.recent if message["role"] == "customer"]
    lines = {
        "id": item.id,
        "reason": item.message,
        "summary": item.summary and one_line(item.summary),
        "flow": item.flow and f"{item.flow} {brief(item.values)}",
        "call": item.tool and f"{item.tool} {brief(item.arguments, 2000)}",
        "message": item.kind == "delivery" and brief((item.arguments or {}).get("text")),
        "late result": item.late_result and brief(item.late_result, 2000),
        "they said": said and one_line(shorten(said[-1], 200)),
    }
    if item.kind == "handoff":
        lines["to reply"] = command_line(runtime, "reply", item.conversation_id, "TEXT")
        lines["to resume"] = command_line(runtime, "resume", item.conversation_id)
    for verdict in item.verdicts if item.kind != "handoff" else ():
        value = ("--value", _sample(item)) if verdict in ("provide", "substitute") else ()
        lines[verdict] = command_line(runtime, "answer", item.id, verdict, *value)
    for label, text in lines.items():
        if text:
            print_labelled(f"  {label:<12}", str(text))
    click.echo()


def _sample(item: Interrupt) -> str:
    """The late result if there is one. Otherwise an outline, which is not JSON, so it cannot be sent by mistake."""
    if item.late_result and "result" in item.late_result:
        return json.dumps(item.late_result["result"])
    fields = (item.response_schema or {}).get("properties")
    return "{" + ", ".join(f"{json.dumps(name)}: ..." for name in fields) + "}" if fields else "JSON"
