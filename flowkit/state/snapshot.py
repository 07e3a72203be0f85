"""Where a conversation stands: all that a turn reads, and nothing that grows with its length.

Every value in here is plain JSON. These field names are the stored format.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal


@dataclass(slots=True)
class Question:
    """What the bot has asked and now waits to hear."""

    kind: Literal[
        "fields",  # Of a collect node.
        "confirm",  # Of a confirm node.
        "proceed",  # "Shall I carry on?", after a stop.
        "change",  # "What should I change?", after a no.
        "person",  # "Would you like a person?"
        "which_flow",
        "which_field",
        "which_value",
        "rest",  # The missing half of a date and time.
    ]
    text: str = ""
    choices: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    options: list[Any] = field(default_factory=list)
    """The flows or values between which the customer is choosing."""


@dataclass(slots=True)
class Step:
    """A node that a run has passed."""

    node: str
    digest: str = ""
    """Of what it was given or said, to tell on a second pass whether anything has changed."""
    effect: bool = False


@dataclass(slots=True)
class Kept:
    """The outcome of a step that the run went back over, kept so that it need not be repeated."""

    step: Step
    result: Any = None


@dataclass(slots=True)
class Intent:
    """The journal entry of a tool call with effects. It is on disk before the tool starts."""

    id: str
    tool: str
    digest: str
    arguments: dict[str, Any]
    attempts: int = 0
    finished: bool = False
    """It ran to its end, but left no result that the flow can use."""


@dataclass(slots=True)
class Run:
    """One run of one flow."""

    flow: str
    definition: str
    """A fingerprint of the flow as it was last seen, which tells that there has been a deploy."""
    node: str | None
    """The node to run next, or the one that is waiting. None once past the end."""
    values: dict[str, Any] = field(default_factory=dict)
    """The namespace: inputs, the fields of finished collects, and results."""
    given: dict[str, Any] = field(default_factory=dict)
    """Answers as they were read, before the validators of their model."""
    reopened: list[str] = field(default_factory=list)
    """Fields to ask for again before any other, even if they are optional."""
    trail: list[Step] = field(default_factory=list)
    """The way here, with finished loops cut out."""
    kept: list[Kept] = field(default_factory=list)
    question: Question | None = None
    intent: Intent | None = None
    halted: bool = False
    """It was stopped between nodes, and goes on only when the customer says so."""
    failed: list[str] = field(default_factory=list)
    """Nodes that failed and have not succeeded since. With any, a sub-flow cannot end in success."""


@dataclass(slots=True)
class Task:
    """Something that the customer is doing: a run, then the sub-flows that it is inside."""

    runs: list[Run]
    interrupt: str | None = None
    """The id of the interrupt that it is parked on."""


@dataclass(slots=True)
class Remembered:
    result: Any
    until: datetime


@dataclass(slots=True)
class OpenTurn:
    """A turn that was committed part-way. Any process can finish it."""

    first_seq: int
    message_id: str | None = None
    spoke: bool = False


@dataclass(slots=True)
class Continuation:
    """A resume that was recorded without the app, and waits for a process that has it."""

    values: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Snapshot:
    agent: str
    user_id: str | None = None
    locale: str | None = None
    timezone: str | None = None
    tasks: list[Task] = field(default_factory=list)
    """The last that is not parked is the one in progress. The others return as it ends."""
    aside: Question | None = None
    """A question of the bot's own, such as "A or B?". It stands over the flow's question for one message."""
    settled: bool = False
    """The last message finished a flow that had effects, so a "no, wait" now comes too late."""
    misses: int = 0
    """Messages in a row that were not understood."""
    failures: dict[str, int] = field(default_factory=dict)
    """Recoverable errors of each action since its last success. Kept here so that starting over does not reset it."""
    remembered: dict[str, Remembered] = field(default_factory=dict)
    turn: OpenTurn | None = None
    continuation: Continuation | None = None

    @property
    def task(self) -> Task | None:
        return next((task for task in reversed(self.tasks) if task.interrupt is None), None)

    @property
    def run(self) -> Run | None:
        task = self.task
        return task.runs[-1] if task else None

    @property
    def interrupted(self) -> Run | None:
        """The run that returns when the task in progress ends."""
        waiting = [task for task in self.tasks if task.interrupt is None][:-1]
        return waiting[-1].runs[-1] if waiting else None

    def drop(self, task: Task) -> None:
        self.tasks = [other for other in self.tasks if other is not task]
