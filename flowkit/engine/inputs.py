"""The collect node for staff: a question for a colleague, without handing the conversation over."""

from flowkit.authoring.nodes import END, Input
from flowkit.authoring.shapes import describe, digest
from flowkit.engine.namespace import render
from flowkit.engine.outcomes import Declined, Goto, Moved, Outcome
from flowkit.engine.today import todays
from flowkit.engine.trail import reuse
from flowkit.engine.turn import TurnState
from flowkit.engine.waits import wait_on
from flowkit.state.snapshot import Step, Task


def ask_staff(turn: TurnState, task: Task, node: Input) -> Outcome:
    run = task.runs[-1]
    decision, task.decision = task.decision, None
    if decision and decision.verdict == "cancel":
        return Declined(f"staff did not answer {node.name!r}", END, "input_cancelled")
    # Staff see all the values, so their answer holds only while none of those changes.
    step = Step(node.name, digest({name: value for name, value in run.values.items() if name not in node.sets()}))
    answer = decision.value if decision else kept.result if (kept := reuse(run, node.name, step.digest)) else None
    question = " ".join(render(turn, run, template) for template in node.questions)
    question = question or f"Flow {run.flow!r} needs: {', '.join(node.record.fields)}."
    if answer is not None:
        try:
            run.values |= node.record.validate(answer, todays(turn)) if decision else answer
            return Goto(turn.flow_of(run).after(node), step)
        except ValueError as error:  # It was given without the app, and only the model's own validators could tell.
            question += f" The last answer did not fit: {describe(error)}."
    verdicts = ("provide", "cancel")
    wait_on(turn, task, "input", question, expires=node.expires, verdicts=verdicts, response_schema=node.record.schema)
    if answer is None:
        turn.say(turn.phrase("asked_staff"))
    return Moved()
