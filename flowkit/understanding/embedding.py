"""A router that compares meanings, with a small model that runs locally."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from anyio import to_thread

from flowkit.authoring.locales import Locale
from flowkit.authoring.routing import Index, Route, Topic
from flowkit.state.errors import FlowkitError, MissingExtra

if TYPE_CHECKING:
    from fastembed import TextEmbedding

_models: "dict[str, TextEmbedding]" = {}
_loading = threading.Lock()


class ModelUnavailable(FlowkitError):
    code = "model_unavailable"


class EmbeddingRouter:
    def __init__(self, *, model: str | os.PathLike[str] = "Xenova/all-MiniLM-L6-v2") -> None:
        self._model = os.fspath(model)

    async def index(self, topics: Mapping[str, Topic]) -> Index:
        raise NotImplementedError
