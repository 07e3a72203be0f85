"""What it costs to understand a message: typical answers, then long ones against their length."""

import asyncio
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from statistics import median
from time import perf_counter
from typing import Literal

from pydantic import BaseModel, Field

from flowkit import Email, Flow, PersonName, Phone, collect
from flowkit.authoring.locales import parse_locale
from flowkit.demo import agent
from flowkit.state.snapshot import Question
from flowkit.understanding.analysis import Analysis
from flowkit.understanding.commands import Unclear
from flowkit.understanding.routing.lexical import LexicalRouter
from flowkit.understanding.routing.route import topics_of
from flowkit.understanding.situation import Situation
from flowkit.understanding.text.message import Message
from flowkit.understanding.understand import understand


class Everything(BaseModel):
    order_id: str = Field(pattern=r"^[A-Z]{2}-\d{4}$")
    reason: Literal["damaged", "late", "wrong item"]
    day: date
    at: time
    guests: int
    amount: Decimal
    name: PersonName
    email: Email
    phone: Phone


ANSWERS = {
    "order_id": ["AB-1234", "it's ab 1234 I think"],
    "reason": ["damaged", "not damaged, just late"],
    "day": ["next Tuesday please", "the 14th of March"],
    "at": ["6:30pm", "quarter past seven in the evening"],
    "guests": ["4", "there will be four of us"],
    "amount": ["$1,250.50", "about forty bucks"],
    "name": ["Ada Byron", "my name is Ada"],
    "email": ["jo@example.com", "jo at example dot com"],
    "phone": ["415 555 0123", "call me on +44 20 7946 0958"],
    "confirm": ["yes", "yes that's right, thanks"],
    "opening": ["I want a refund", "hi, has my parcel been sent yet?"],
}
FILLERS = {"prose": "I ordered it on the 3rd and it came in two boxes, both wet. ", "digits": "1 ", "one word": "a"}


async def main():
    slots = list(Flow("f", collect("c", Everything)).collects["c"].form.slots.values())
    index = await LexicalRouter().index(topics_of(agent.offered))

    async def seconds(text, asked, open_slots):
        question = (
            Question("confirm", "OK?", ["Yes", "No"]) if asked == "confirm" else Question("fields", "?", fields=[asked])
        )
        opening = Situation(agent.offered, index)
        situation = (
            opening
            if asked == "opening"
            else Situation(agent.offered, index, flow="f", question=question, slots=open_slots)
        )
        start = perf_counter()
        # A new time makes it a new message, which nothing has cached.
        ranking = await understand(Analysis(Message(text, parse_locale("en-US"), datetime.now(UTC)), situation))
        assert len(text) > 100 or ranking.commands != [Unclear()], text
        return perf_counter() - start

    print(f"{'ms at the median':18}{'one field open':>16}{'nine open':>12}")
    typical = []
    for asked, texts in ANSWERS.items():
        row = []
        for open_slots in ([slot for slot in slots if slot.name == asked], slots):
            row.append(median([await seconds(text, asked, open_slots) for text in texts * 50]))
        typical.append(row)
        print(f"{asked:18}{row[0] * 1e3:16.2f}{row[1] * 1e3:12.2f}")
    overall = [median(column) for column in zip(*typical, strict=True)]
    print(f"{'all':18}{overall[0] * 1e3:16.2f}{overall[1] * 1e3:12.2f}")

    print(f"\n{'ms, nine open':18}{'2,000 chars':>16}{'16,000':>12}{'growth (8 is linear)':>24}")
    growths = []
    for kind, filler in FILLERS.items():
        texts = [(filler * length)[:length] for length in (2_000, 16_000)]
        short, long = [median([await seconds(text, "day", slots) for _ in range(7)]) for text in texts]
        growths.append(long / short)
        print(f"{kind:18}{short * 1e3:16.1f}{long * 1e3:12.1f}{long / short:24.1f}")
    return None if overall[1] < 0.002 and max(growths) < 12 else "Missed: 2 ms at the median, or linear growth."


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
