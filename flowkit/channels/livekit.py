"""This module has an agent for LiveKit Agents, which gets everything that it says from a flowkit runtime."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from flowkit.channels.voice.call import Call
from flowkit.channels.voice.output import Finish, HangUp, Say, Transfer
from flowkit.runtime.log import log_failure
from flowkit.runtime.runtime import Runtime, host_for
from flowkit.state.errors import MissingExtra
from flowkit.state.interrupts import Interrupt

try:
    from livekit.agents import Agent, ModelSettings, UserStateChangedEvent, llm
    from livekit.agents.voice import SpeechHandle
except ModuleNotFoundError:
    raise MissingExtra("LiveKit", "livekit") from None

__all__ = ["FlowkitAgent"]


class FlowkitAgent(Agent):
    """An agent to start an `AgentSession` with, which needs no `llm`. Override `on_handoff` to transfer the call."""

    def __init__(
        self,
        runtime: Runtime,
        conversation_id: str,
        *,
        user_id: str | None = None,
        locale: str | None = None,
        silence: float | None = 8,
        greet: bool = True,
    ) -> None:
        # A preemptive generation would run a turn on words that the caller has not finished.
        super().__init__(instructions="", llm=_NoModel(), turn_handling={"preemptive_generation": {"enabled": False}})
        self._new_call = partial(
            Call, host_for(runtime), conversation_id, user_id=user_id, locale=locale, silence=silence
        )
        self._call, self._greet = self._new_call(), greet
        self._speaking: asyncio.Task[None] | None = None
        self._speech: SpeechHandle | None = None
        self._began = asyncio.Event()
        self._last_heard = ""
        self._keys: list[str] = []

    async def on_handoff(self, hold: Interrupt) -> None:
        """Transfer the call, once the caller has been told. By default they stay on and hear what operators write."""

    def press(self, key: str) -> None:
        """Report a key that the caller pressed. A SIP participant's keys in the session's room need no such call."""
        self._keys.append(key)
        if self._speech and self._speech.allow_interruptions and not self._speech.done():
            self._speech.interrupt()  # The key is passed on once it is known how much was heard.
        else:
            self._report_speech_and_keys()

    async def on_enter(self) -> None:
        await self._call.open()
        self._speaking = asyncio.create_task(self._speak())
        self._speaking.add_done_callback(self._log_failure_to_speak)
        self.session.on("user_state_changed", self._on_user_state)
        with suppress(RuntimeError):  # The session has no room.
            self.session.room_io.room.on("sip_dtmf_received", self._on_key)
        if self._greet:
            self._call.greet()

    async def on_exit(self) -> None:
        self.session.off("user_state_changed", self._on_user_state)
        with suppress(RuntimeError):
            self.session.room_io.room.off("sip_dtmf_received", self._on_key)
        if self._speaking:
            self._speaking.cancel()
            await asyncio.wait([self._speaking])
        self._report_speech_and_keys()
        call, self._call = self._call, self._new_call()
        await call.close()

    async def on_user_turn_completed(self, turn_ctx: llm.ChatContext, new_message: llm.ChatMessage) -> None:
        """Pass on the transcript here, because `llm_node` is skipped if the caller speaks again at once."""
        self._hear(new_message)

    async def llm_node(self, chat_ctx: llm.ChatContext, tools: list[llm.Tool], model_settings: ModelSettings) -> None:
        """Pass on typed input. The reply is spoken separately, so that it can outlive an interruption of this node."""
        messages = [item for item in chat_ctx.items if isinstance(item, llm.ChatMessage) and item.role == "user"]
        if messages and self._hear(messages[-1]):
            waits = [asyncio.create_task(self._began.wait()), asyncio.create_task(self._call.settled())]
            try:
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in waits:
                    task.cancel()

    def _hear(self, message: llm.ChatMessage) -> bool:
        if message.id == self._last_heard:
            return False
        self._last_heard = message.id
        self._report_speech_and_keys()
        self._began.clear()
        self._call.hear(message.text_content or "")
        return True

    def _on_user_state(self, event: UserStateChangedEvent) -> None:
        self._call.caller_speaking(event.new_state == "speaking")

    def _on_key(self, event: Any) -> None:
        self.press(event.digit)

    async def _speak(self) -> None:
        sentences: asyncio.Queue[str | None] = asyncio.Queue()
        responding = False
        async for command in self._call:
            match command:
                case Say(sentence):
                    if not (responding and self._speech):
                        responding, sentences = True, asyncio.Queue()
                        self._speech = self.session.say(_until_none(sentences))
                        self._speech.add_done_callback(lambda _: self._report_speech_and_keys())
                        self._began.set()
                    sentences.put_nowait(sentence)
                case Finish():
                    responding = False
                    sentences.put_nowait(None)
                    if self._speech:  # Speeches go one at a time, as an interruption would not drop queued ones.
                        await self._speech
                        self._report_speech_and_keys()
                case Transfer(hold):
                    try:
                        await self.on_handoff(hold)
                    except Exception as error:
                        log_failure("on_handoff raised", error, conversation_id=self._call.conversation_id)
                case HangUp():
                    self.session.shutdown()

    def _log_failure_to_speak(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            log_failure("the session could not speak", error, conversation_id=self._call.conversation_id)

    def _report_speech_and_keys(self) -> None:
        """Tell the call how the current speech ended, if it has, and then pass on any keys that were pressed."""
        if (speech := self._speech) and (speech.done() or speech.interrupted):
            self._speech = None
            heard = " ".join(item.text_content or "" for item in speech.chat_items if isinstance(item, llm.ChatMessage))
            if speech.interrupted:
                self._call.interrupt(heard)
            else:
                self._call.bot_speaking(False, finished=heard)
        while self._keys:
            self._call.press(self._keys.pop(0))


class _NoModel(llm.LLM[Any]):
    """A placeholder model. A LiveKit session that has no model skips every turn."""

    def chat(self, **options: Any) -> NoReturn:
        raise NotImplementedError("a FlowkitAgent has no model of its own. Give one to flowkit's Agent.")


async def _until_none(sentences: asyncio.Queue[str | None]) -> AsyncIterator[str]:
    gap = ""
    while (sentence := await sentences.get()) is not None:
        yield gap + sentence
        gap = " "
