"""Turns the `model` that an author gave to an agent into a `Client`."""

from contextlib import AsyncExitStack

from flowkit.models.requests import Client
from flowkit.state.errors import MissingExtra


async def connect(model: object, stack: AsyncExitStack) -> Client:
    """Return a client for the model without sending anything. Closing `stack` closes the client's connections."""
    if isinstance(model, Client):
        return model
    try:
        from flowkit.models.adapter import PydanticAIClient
    except ImportError:
        raise MissingExtra("a language model", "llm") from None
    client = PydanticAIClient(model)
    await stack.enter_async_context(client.model)
    return client
