"""Asks OpenAI's APIs not to store prompts and responses, because `Runtime.forget` could not erase them there."""

import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy
from typing import Any

from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, StreamedResponse
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

# An author who sets one of the last three relies on stored responses.
_STORAGE_SETTINGS = ("openai_store", "openai_background", "openai_previous_response_id", "openai_conversation_id")


def without_storage(model: Model) -> Model:
    """Return a model that sends `store=false` unless its author chose otherwise. The given one is not changed."""
    inner = model
    while isinstance(inner, WrapperModel):
        inner = inner.wrapped
    settings: dict[str, Any] = {**(inner.settings or {}), **(model.settings or {})}
    if any(settings.get(name) is not None for name in _STORAGE_SETTINGS):
        return model
    if isinstance(inner, FallbackModel):
        model = copy(model)
        if isinstance(model, FallbackModel):
            model.models = [without_storage(one) for one in model.models]
        elif isinstance(model, WrapperModel):
            model.wrapped = without_storage(model.wrapped)
        return model
    # The classes are compared by name, because importing them needs the openai package, which may be missing.
    kinds = {kind.__name__ for kind in type(inner).__mro__}
    if "OpenAIResponsesModel" in kinds:
        return _Unstored(model, optional=False)
    if "OpenAIChatModel" in kinds and inner.system in ("openai", "azure"):
        return _Unstored(model, optional=True)
    return model


class _Unstored(WrapperModel):
    """Adds `store=false` to each request. With `optional`, it stops doing so once a server has rejected the field.

    Some servers that imitate Chat Completions, such as Gemini's, refuse every field that they do not know.
    """

    def __init__(self, wrapped: Model, *, optional: bool) -> None:
        super().__init__(wrapped)
        self._optional = optional
        self._extra: Any = {"openai_store": False}

    async def request(
        self, messages: list[ModelMessage], model_settings: ModelSettings | None, *args: Any, **kwargs: Any
    ) -> ModelResponse:
        try:
            return await self.wrapped.request(messages, self._with_extra(model_settings), *args, **kwargs)
        except ModelHTTPError as error:
            self._drop_field_or_raise(error)
        return await self.wrapped.request(messages, model_settings, *args, **kwargs)

    @asynccontextmanager
    async def request_stream(
        self, messages: list[ModelMessage], model_settings: ModelSettings | None, *args: Any, **kwargs: Any
    ) -> AsyncIterator[StreamedResponse]:
        async with AsyncExitStack() as stack:
            enter, begin = stack.enter_async_context, self.wrapped.request_stream
            try:
                stream = await enter(begin(messages, self._with_extra(model_settings), *args, **kwargs))
            except ModelHTTPError as error:
                self._drop_field_or_raise(error)
                stream = await enter(begin(messages, model_settings, *args, **kwargs))
            yield stream

    def _with_extra(self, settings: ModelSettings | None) -> Any:
        return {**self._extra, **(settings or {})}

    def _drop_field_or_raise(self, error: ModelHTTPError) -> None:
        if not (self._optional and error.status_code in (400, 422) and re.search(r"\bstore\b", str(error.body))):
            raise error
        self._extra = {}
