"""This module has a Pipecat processor that takes the place of the LLM service in a pipeline."""

import asyncio
from typing import Any

from flowkit.channels.voice.call import Call
from flowkit.channels.voice.output import Finish, HangUp, Say, Transfer
from flowkit.runtime.runtime import Runtime, host_for
from flowkit.state.errors import MissingExtra

try:
    from pipecat.frames import frames
    from pipecat.processors.aggregators.llm_context import LLMContext
    from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
except ModuleNotFoundError:
    raise MissingExtra("Pipecat", "pipecat") from None

__all__ = ["FlowkitProcessor"]

_SECONDS_TO_AGGREGATE = 0.05


class FlowkitProcessor(FrameProcessor):
    """A processor to put after the user's context aggregator, and before the TTS service.

    Its `on_handoff` event gets the hold once the caller has been told, so that you can transfer the call.
    """

    def __init__(
        self,
        runtime: Runtime,
        conversation_id: str,
        *,
        user_id: str | None = None,
        locale: str | None = None,
        silence: float | None = 8,
    ) -> None:
        super().__init__()
        self._call = Call(host_for(runtime), conversation_id, user_id=user_id, locale=locale, silence=silence)
        self._speaking: asyncio.Task[None] | None = None
        self._responding = self._begun = False
        self._context: LLMContext | None = None
        self._last_message: object = None
        self._before_response: object = None
        self._speculation: list[Any] | None = None
        self._taken: list[str] = []
        """Texts already passed on from a speculative turn. They are skipped when they appear in the context."""
        self._register_event_handler("on_handoff")

    async def process_frame(self, frame: frames.Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        match frame:
            case frames.LLMContextFrame(speculation=True):
                self._speculation = list(frame.context.get_messages())
                return
            case frames.LLMContextFrame():
                self._context = frame.context
                self._read(self._messages())
                return
            case frames.LLMContextUserTurnFrame(speculation=False) if self._speculation:
                self._confirm(frame.text)
            case frames.StartFrame():
                await self._call.open()
                self._speaking = self.create_task(self._speak())
            case frames.InterruptionFrame():
                self._interrupt()
            case frames.InputDTMFFrame():
                await self._press(frame.button.value)
            case frames.BotStartedSpeakingFrame() | frames.BotStoppedSpeakingFrame():
                self._call.bot_speaking(isinstance(frame, frames.BotStartedSpeakingFrame))
            case frames.UserStartedSpeakingFrame() | frames.UserStoppedSpeakingFrame():
                self._call.caller_speaking(isinstance(frame, frames.UserStartedSpeakingFrame))
            case frames.EndFrame() if self._speaking:
                await self._call.drain()
        await self.push_frame(frame, direction)

    async def cleanup(self) -> None:
        if self._speaking:
            await self.cancel_task(self._speaking)
        await self._call.close()
        await super().cleanup()  # type: ignore[no-untyped-call]

    def _read(self, messages: list[Any]) -> None:
        """Pass on every unread user message, because an interruption can drop the frame that carried a message.

        In a new context, only the last message counts. If the first context has no user message, the bot greets.
        """
        spoken = [at for at, message in enumerate(messages) if _role_of(message) == "user"]
        known = next((number for number, at in enumerate(spoken) if messages[at] is self._last_message), None)
        for at in spoken[-1:] if known is None else spoken[known + 1 :]:
            self._last_message, self._begun, text = messages[at], True, _text_of(messages[at])
            if self._taken and text.endswith(self._taken[0 if known is not None else -1]):
                del self._taken[0]
            else:
                self._call.hear(text, heard=self._heard(messages[:at]))
        self._taken = []
        if not self._begun:
            self._begun = True
            self._call.greet()

    def _confirm(self, text: str) -> None:
        """Pass on a speculative turn that proved right. Pipecat sends no further context for such a turn."""
        messages, self._speculation, self._begun = self._speculation or [], None, True
        self._taken.append(text)
        self._call.hear(text, heard=self._heard(messages[:-1]))

    async def _press(self, key: str) -> None:
        if self._call.is_sounding:
            self._interrupt()
            await self.broadcast_interruption()  # type: ignore[no-untyped-call]
            await asyncio.sleep(_SECONDS_TO_AGGREGATE)
        self._call.press(key, heard=self._heard(self._messages()))

    def _interrupt(self) -> None:
        self._responding = False
        self._call.interrupt()

    def _messages(self) -> list[Any]:
        return list(self._context.get_messages()) if self._context else []

    def _heard(self, messages: list[Any]) -> str | None:
        """Return how much of the last response was played, as the assistant's aggregator recorded it, or None."""
        last = messages[-1] if messages else None
        return _text_of(last) if _role_of(last) == "assistant" and last is not self._before_response else None

    async def _speak(self) -> None:
        async for command in self._call:
            match command:
                case Say(sentence):
                    first, self._responding = not self._responding, True
                    if first:
                        self._before_response = next(reversed(self._messages()), None)
                        await self.push_frame(frames.LLMFullResponseStartFrame())
                    await self.push_frame(frames.LLMTextFrame(sentence if first else f" {sentence}"))
                case Finish():
                    self._responding = False
                    await self.push_frame(frames.LLMFullResponseEndFrame())
                case Transfer(hold):
                    await self._call_event_handler("on_handoff", hold)
                case HangUp():
                    await self.push_frame(frames.EndWorkerFrame(reason="silence"))


def _role_of(message: object) -> object:
    return message.get("role") if isinstance(message, dict) else None


def _text_of(message: Any) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else " ".join(part["text"] for part in content if "text" in part)
