"""A clinic that books appointments, and sends a reminder the day before each.

flowkit chat --app examples.clinic:runtime
flowkit worker --app examples.clinic:runtime    # Sends the reminders, here by printing them.
"""

from datetime import datetime, time, timedelta

from pydantic import BaseModel, Field

from flowkit import (
    END,
    HUMAN,
    Agent,
    Delivery,
    Flow,
    FutureDate,
    PersonName,
    Runtime,
    ToolContext,
    action,
    collect,
    confirm,
    reply,
    tool,
)


class Request(BaseModel):
    name: PersonName
    day: FutureDate
    at: time = Field(ge=time(8), le=time(17), title="time")


class Appointment(BaseModel):
    when: datetime


@tool(idempotent=True)
def book(day: FutureDate, at: time, ctx: ToolContext) -> Appointment:
    when = datetime.combine(day, at, ctx.now.tzinfo)
    if (eve := when - timedelta(days=1)) > ctx.now:
        ctx.schedule("reminder", at=eve, key=f"reminder {when.isoformat()}", values={"when": when})
    return Appointment(when=when)


booking = Flow(
    "booking",
    collect("request", Request, ask={"name": "What's your name?", "day": "Which day?", "at": "What time?"}),
    confirm("check", "{{ name }}, on {{ day }} at {{ at }}?"),
    action("appointment", book),
    reply("done", "You're booked for {{ appointment.when }}."),
    description="Book an appointment",
    examples=["book an appointment", "I need to see a doctor", "can I get a check-up"],
)

reminder = Flow(
    "reminder",
    confirm("coming", "A reminder of your appointment: {{ when }}. Are you still coming?", on_no=HUMAN),
    reply("good", "Thanks, see you then.", next=END),
    inputs=Appointment,
)


async def deliver(delivery: Delivery) -> None:
    print(f"[to {delivery.audience}, conversation {delivery.conversation_id}] {delivery.text!r}", flush=True)


agent = Agent("clinic", flows=[booking, reminder], locale="en-GB", timezone="Europe/London")
runtime = Runtime(agent, deliver=deliver)
