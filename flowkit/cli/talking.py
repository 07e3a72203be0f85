"""Commands that play the customer."""

import secrets
from typing import Any

import click

from flowkit.cli.common import app_option, command, command_line, runtime_for
from flowkit.cli.output import inert, print_json, print_labelled, summarise
from flowkit.cli.terminal import Terminal
from flowkit.runtime.runtime import Runtime
from flowkit.stores import DEFAULT_URL

_locale_option = click.option("--locale", help="The customer's, such as en-GB or es.")
_timezone_option = click.option("--timezone", help="The customer's, such as Europe/Paris.")
_user_option = click.option("--user", "user_id", metavar="ID", help="Who the customer is.")

_WELCOME = """\
This is a shop's support bot. It refunds orders, tracks them and moves deliveries.

  AB-1234  a kettle, delivered       Try: I want a refund
  CD-5678  a lamp, on its way        Try: move my delivery to Friday
  EF-9012  a $1,250 table            A refund this large needs approval

At any point, change your mind, ask "how long do refunds take?", or say "I want a person"."""


@click.command()
@click.argument("conversation_id", metavar="[ID]", required=False)
@click.option("--model", metavar="NAME", help="Let a language model help, as in ollama:llama3.2.")
@_timezone_option
@command
async def demo(
    conversation_id: str | None, model: str | None, store: str | None, as_json: bool, **customer: Any
) -> None:
    """Talk to a sample shop bot. It needs no key, model or network."""
    from flowkit.demo.assistant import shop

    conversation_id = conversation_id or f"demo-{secrets.token_hex(3)}"
    async with Runtime(shop(model), store=DEFAULT_URL if store is None else store) as runtime:
        if not as_json:
            click.echo(_WELCOME)
        await Terminal(runtime, conversation_id, customer, as_json=as_json).run()


@click.command()
@click.argument("conversation_id", metavar="[ID]", required=False)
@app_option
@_user_option
@_locale_option
@_timezone_option
@command
async def chat(conversation_id: str | None, app: str | None, store: str | None, as_json: bool, **customer: Any) -> None:
    """Talk to your bot, by typing or by piping in one message a line. With an ID, go on with that conversation."""
    async with runtime_for(app, store, create=True) as runtime:
        await Terminal(runtime, conversation_id or f"chat-{secrets.token_hex(3)}", customer, as_json=as_json).run()


@click.command()
@click.argument("conversation_id", metavar="ID")
@click.argument("text")
@click.option("--message-id", metavar="ID", help="Sending the same one again gets the first result.")
@app_option
@_user_option
@_locale_option
@_timezone_option
@command
async def send(conversation_id: str, text: str, app: str | None, store: str | None, as_json: bool, **more: Any) -> None:
    """Send one message, and print the reply."""
    async with runtime_for(app, store, create=True) as runtime:
        turn = await runtime.send(conversation_id, text, **more)
        # Before the runtime closes, which may wait for a summary.
        if as_json:
            print_json(turn.to_json())
            return
        click.echo(inert(turn.text))
    for event in turn.events:
        if event.type == "error":
            print_labelled("error: ", summarise(event), colour="red", err=True)
    if turn.status == "held" and (resume := command_line(runtime, "resume", conversation_id)):
        print_labelled("Held for a person. To give it back: ", resume, dim=True, err=True)
