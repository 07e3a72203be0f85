"""How many spoken calls end in the right tool call, and how soon flowkit starts to answer."""

import argparse
import asyncio
import sys
from collections import Counter
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from loguru import logger

from benchmarks.speech.audio import Listener
from benchmarks.speech.callers import NOW, WORDINGS, Caller, Utterance, callers
from benchmarks.speech.calls import Call, play
from benchmarks.speech.line import connect
from flowkit import Runtime
from flowkit.demo import agent

AIM = 0.010
"""Seconds, at the median."""


async def main(options: argparse.Namespace) -> str | None:
    listener, calls = Listener(options.whisper), []

    async def hear(utterance: Utterance) -> str:
        # Calls run one at a time, so no model is at work while a turn is timed.
        return await asyncio.to_thread(listener.transcribe, utterance)

    with TemporaryDirectory() as folder:
        for number, caller in enumerate(callers(options.calls, options.wordings, options.seed), 1):
            # Each call has a store of its own, as the shop refunds an order only once.
            async with Runtime(agent, store=f"sqlite:///{folder}/{number}.db", clock=lambda: NOW) as runtime:
                async with connect(runtime, f"call-{number}") as say:
                    calls.append(await play(runtime, f"call-{number}", caller, hear, say))
                show(number, caller, calls[-1], transcript=options.transcripts)
    return report(calls)


def show(number: int, caller: Caller, call: Call, *, transcript: bool) -> None:
    line, goal = "telephone" if caller.telephone else "wideband", ", ".join(caller.goal.values())
    print(f"{number:3} {call.verdict:11}{len(call.turns):3} turns  {caller.voice:23}{line:11}{goal}", flush=True)
    for said, heard, reply in call.turns if transcript or call.verdict != "right" else ():
        print(f"      said   {said}\n      heard  {heard}\n      bot    {reply}")


def report(calls: list[Call]) -> str | None:
    verdicts = Counter(call.verdict for call in calls)
    delays = [delay for call in calls for delay in call.delays]
    print(f"\nRight: {verdicts['right']} of {len(calls)} ({verdicts['right'] / len(calls):.0%})")
    print(f"Unfinished: {verdicts['unfinished']}\nWrong: {verdicts['wrong']}")
    print(f"Wrong values that reached a confirm: {sum(len(call.misread) for call in calls)}")
    print(f"Turns: {len(delays)}")
    print(
        f"ms from transcript to first text: median {median(delays) * 1e3:.1f}, "
        f"95th percentile {quantiles(delays, n=20, method='inclusive')[-1] * 1e3:.1f}, longest {max(delays) * 1e3:.1f}"
    )
    if verdicts["wrong"]:
        return "Missed: a call ended in the wrong tool call."
    return None if median(delays) < AIM else f"Missed: {AIM * 1e3:.0f} ms at the median."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speech", description=__doc__)
    parser.add_argument("--calls", type=int, default=20)
    parser.add_argument("--wordings", choices=list(WORDINGS), default="held_out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--whisper", default="openai/whisper-base", help="a Hugging Face repository or a folder")
    parser.add_argument("--transcripts", action="store_true", help="print those of the right calls too")
    arguments = parser.parse_args()
    if arguments.calls < 1:
        parser.error("--calls must be at least 1")
    logger.remove()
    logger.add(sys.stderr, level="WARNING")
    sys.exit(asyncio.run(main(arguments)))
