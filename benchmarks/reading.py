"""Measures the CPU time that it takes to understand ordinary sentences, typical answers and long messages."""

import asyncio
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from statistics import median
from time import process_time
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
SENTENCES = {
    "opening": [
        "Hi, I'd like a refund for AB-1234 because the lid is cracked",
        "could you tell me where my parcel has got to?",
        "I won't be home on Friday, can you move the delivery?",
        "Where is AB-1234? Also I want my money back for CD-5678",
        "Hello, my name is Ada Byron",
    ],
    "order_id": ["I think it was AB-1234 but let me check", "the order number is AB-1234 and it arrived damaged"],
    "reason": ["it turned up two weeks late and nobody told me", "well, you sent me the wrong item"],
    "day": ["next Tuesday would be best for me, thanks", "can we do the 14th of March at 6pm?"],
    "at": ["I get home from work at about 6:30pm", "half past seven in the evening suits us"],
    "guests": ["there will be four of us, all adults", "it's a table for 6 please"],
    "name": ["sure, the booking is under Ada Byron", "my name is Ada and I'm in a hurry"],
    "confirm": ["yes, that all sounds good to me, thank you", "no, sorry, could you make it Thursday instead?"],
}
FORMS = [("order_id", "reason"), ("day", "at", "guests", "name")]
"""The fields that are within reach together, as they are in a refund and in a booking."""
FILLERS = {
    "prose": "I ordered it on the 3rd and it came in two boxes, both wet. ",
    "requests": "I want a refund and also where is my order? ",
    "digits": "1 ",
    "phone numbers": "+44 20 7946 0958, 415 555 0123 ",
    "one word": "a",
}
LENGTHS = (100, 250, 500, 1_000, 32_000)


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
        start = process_time()
        ranking = await understand(Analysis(Message(text, parse_locale("en-US"), datetime.now(UTC)), situation))
        assert len(text) >= LENGTHS[0] or asked == "confirm" or ranking.commands != [Unclear()], text
        return process_time() - start

    times = []
    for asked, texts in SENTENCES.items():
        form = next((names for names in FORMS if asked in names), FORMS[-1])
        reach = [slot for slot in slots if slot.name in form]
        times += [median([await seconds(text, asked, reach) for _ in range(50)]) for text in texts]
    print(
        f"{len(times)} ordinary sentences: {median(times) * 1e3:.2f} ms at the median, {max(times) * 1e3:.2f} at most\n"
    )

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

    print(f"\n{'ms, nine open':18}", *(f"{length:>8,}" for length in LENGTHS), " characters")
    longest = []
    for kind, filler in FILLERS.items():
        texts = [(filler * length)[:length] for length in LENGTHS]
        row = [median([await seconds(text, "day", slots) for _ in range(7)]) for text in texts]
        longest += row
        print(f"{kind:18}", *(f"{one * 1e3:8.1f}" for one in row))
    return None if median(times) < 0.001 and max(longest) < 0.02 else "Missed: 1 ms at the median, or 20 ms at most."


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
