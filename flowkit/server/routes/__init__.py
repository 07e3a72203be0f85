"""The routes under /v1. A parameter typed `Staff` closes one to customers, and `ConversationId` to other customers."""

from typing import Annotated, Any

from fastapi import Header, Query

from flowkit.server.sse import MEDIA_TYPE
from flowkit.server.views import TurnView

IdempotencyKey = Annotated[str | None, Header(description="Sending the same one again gets the first result.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
Seq = Annotated[int, Query(ge=0, le=2**62)]


def gives(model: object, *, streams: bool = False) -> dict[int | str, dict[str, Any]]:
    return {200: {"model": model, **({"content": {MEDIA_TYPE: {}}} if streams else {})}}


A_TURN = gives(TurnView, streams=True)
