"""Plays cases against the bots, with one runtime for each bot."""

import tomllib
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import flowkit
from flowkit import BlockingRuntime, Runtime
from tests.corpus.bots import BOTS, READ_ONLY_TOOLS
from tests.corpus.expectations import CHECKING_PHRASES, Outcome, marker
from tests.corpus.notation import Case, Step

NOW = datetime(2026, 1, 5, 14, tzinfo=UTC)  # It is Monday in every bot's zone.


@dataclass
class Result:
    transcript: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join([*self.transcript, *(f"FAILED: {fault}" for fault in self.faults)])


class Player(ExitStack):
    """Closing it closes the runtimes that it has opened."""

    def __init__(self, cases: list[Case]) -> None:
        super().__init__()
        self._phrases = _marked({*CHECKING_PHRASES, *phrases_named(cases)})
        self._runtimes: dict[str, BlockingRuntime] = {}

    def play(self, case: Case) -> Result:
        result = Result()
        try:
            runtime = self._runtime(case.bot)
        except (AttributeError, flowkit.FlowError) as error:
            return Result(faults=[f"the bot {case.bot!r} cannot be built: {error}"])

        def send(texts: list[str], outcome: Outcome | None) -> list[Outcome]:
            outcomes = []
            for text in texts:
                turn = runtime.send(case.name, text, locale=case.locale)
                outcomes.append(outcome := Outcome(turn, runtime.conversation(case.name), outcome))
                result.transcript += [f"customer: {text}", f"     bot: {turn.text}".replace("\n", "\n          ")]
            return outcomes

        outcomes = []
        for step in filter(None, [case.lead_in, *case.steps]):
            outcomes = send(step.messages, outcomes[-1] if outcomes else None)
            result.faults = _faults(step, outcomes)
            if result.faults:
                flow, values = outcomes[-1].state
                answers = {name: value for name, value in values.items() if len(str(value)) < 200}
                result.transcript.append(f"   state: {flow} {answers}")
                break
        return result

    def _runtime(self, bot: str) -> BlockingRuntime:
        if bot not in self._runtimes:
            runtime = Runtime(BOTS[bot](phrases=self._phrases), store="memory:", clock=lambda: NOW)
            self._runtimes[bot] = self.enter_context(BlockingRuntime(runtime))
        return self._runtimes[bot]


def _faults(step: Step, outcomes: list[Outcome]) -> list[str]:
    """List the expectations that do not hold, and any error, effect or handoff that the step does not allow."""
    last = outcomes[-1]
    faults = [" or ".join(either) for either in step.expectations if not any(map(last.holds, either))]
    named = [one.partition("(")[0] for either in step.expectations for one in either]
    for outcome in outcomes:
        faults += [f"an error: {event.text}" for event in outcome.turn.events if event.type == "error"]
        effects = [tool for tool, _ in outcome.calls if tool not in READ_ONLY_TOOLS]
        faults += [f"{tool} was called" for tool in effects if f"calls {tool}" not in named]
    if last.holds("handoff") and "handoff" not in named:
        faults.append("the conversation was handed off")
    return faults


def phrases_named(cases: list[Case]) -> set[str]:
    expected = (one for case in cases for step in case.steps for either in step.expectations for one in either)
    return {one.split()[-1] for one in expected if one.removeprefix("not ").startswith("says ")}


@cache
def built_in_phrases(language: str) -> dict[str, str]:
    path = Path(flowkit.__file__).parent / "authoring" / "languages" / f"{language}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))["phrases"]


def _marked(keys: set[str]) -> dict[str, dict[str, str]]:
    """Override each of these phrases with itself behind its marker. A phrase that the package lacks is never said."""
    return {
        key: {language: marker(key) + built_in_phrases(language)[key] for language in ("en", "es", "fr", "de")}
        for key in keys & built_in_phrases("en").keys()
    }
