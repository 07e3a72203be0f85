"""Where a conversation stands: all that a turn reads, and nothing that grows with its length.

Every value in here is plain JSON. These field names are the stored format.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from flowkit.state.secrets import Secrecy


@dataclass(slots=True)
class Question:
    """What the bot has asked and now waits to hear."""

    kind: Literal[
        "fields",  # Of a collect node.
        "confirm",  # Of a confirm node.
        "approval",  # Of a tool that the customer must approve.
        "proceed",  # "Shall I carry on?", after a stop.
        "change",  # "What should I change?", after a no.
        "person",  # "Would you like a person?"
        "another",  # "If this is a separate request, say so."
        "which_flow",
        "which_field",
        "which_value",
        "rest",  # The missing half of a date and time.
        "meant",  # "Did you mean…?", about a value, a flow or a cancellation that is in doubt.
    ]
    text: str = ""
    choices: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    options: list[Any] = field(default_factory=list)
    """The flows or values between which the customer is choosing. For a collect, the value that a yes would take."""
    secret: bool = False
    seq: int = field(default=0, compare=False)
    """Of the message that asked it."""
    figures: list[str] | None = field(default=None, compare=False)
    """The numbers in a confirm as it was put, to tell whether a deploy has changed them before the yes."""
    unheard: bool = field(default=False, compare=False)
    """It did not reach the customer whole, or something else has since. So a yes or no is no answer to it."""


@dataclass(slots=True)
class Step:
    """A node that a run has passed."""

    node: str
    digest: str = ""
    """Of what it was given or said, to tell on a second pass whether anything has changed."""
    effect: bool = False
    at: datetime | None = None
    """When a read-only action got its result."""
    supplied: bool = False
    """A person gave the result, so it is not looked up again when it grows old."""
    held: bool = False
    """The node passed the conversation to a person."""
    used: list[str] = field(default_factory=list)
    """Of the nameless step that stands for a finished loop: the names that the loop's nodes went by."""
    run: "Run | None" = None
    """The finished run of a sub-flow, kept if it looked anything up that may have to be checked again."""


@dataclass(slots=True)
class KeptResult:
    """The outcome of a step that the run went back over, kept so that it need not be repeated."""

    step: Step
    result: Any = None


@dataclass(slots=True)
class UnknownOutcome:
    """A call whose outcome nobody knows. It has all that an inbox item needs, so that one can be opened with no app."""

    message: str
    verdicts: list[str]
    if_not_done: str
    """What the customer is told if staff find that the call did not happen."""
    description: str | None = None
    response_schema: dict[str, Any] | None = None
    running: bool = False
    late_result: dict[str, Any] | None = None
    """How the call ended after all, with any secrets sealed."""


@dataclass(slots=True)
class Intent:
    """The journal entry of a tool call. For one with effects, it is on disk before the tool starts."""

    id: str
    tool: str
    arguments: dict[str, Any]
    asked: str = ""
    """The audience whose approval was asked for."""
    approved: bool = False
    replaced: bool = False
    attempts: int = 0
    """Above zero in the store, the tool was started and nobody has recorded how it ended."""
    finished: bool = False
    """It must not run again, but has left no result that the flow can use."""
    chunks: list[Any] = field(default_factory=list)
    """What a streaming tool gave before it failed."""
    signature: str = ""
    """Of the failure that staff are reviewing."""
    fingerprint: str = field(default="", metadata={"alias": "mark"})
    """Of the tool and its arguments by value. Only where a model could ask for the same call."""
    repeat_asked: bool = False
    """The same effect was made earlier, and the customer has been asked whether to make it again."""
    worker: str = ""
    """The process that made the last attempt."""
    raised: bool = False
    """An attempt raised an error which does not rule out that the effect happened."""
    unknown_outcome: UnknownOutcome | None = None
    """It is set until the call succeeds, or a person says what happened."""

    @property
    def may_have_happened(self) -> bool:
        return bool(self.attempts or self.raised or self.unknown_outcome)


@dataclass(slots=True)
class Decision:
    """The answer to an interrupt, which its flow has yet to act on."""

    verdict: str
    value: Any = None
    sticky: bool = False
    expired: bool = False
    note: str | None = None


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
    secrets: list[str] = field(default_factory=list)
    """The names that hold one, so that an operator's values can be sealed without the app."""
    history: list[Step] = field(default_factory=list, metadata={"alias": "trail"})
    """The way here, with finished loops cut out."""
    kept: list[KeptResult] = field(default_factory=list)
    question: Question | None = None
    intent: Intent | None = None
    halted: bool = False
    """It was stopped between nodes, and goes on only when the customer says so."""
    hinted: str = ""
    """The field for which the customer has been told what kind of answer is needed."""
    rechecked: bool = False
    """Its confirm has been put again once for a change that the customer cannot see."""
    waived: str | None = None
    """A node that has passed the conversation to a person, and does not do so again when they hand the flow back."""
    failed: list[str] = field(default_factory=list)
    """Nodes that failed and have not succeeded since. With any, a sub-flow cannot end in success."""
    retries: dict[str, int] = field(default_factory=dict)
    decisions: int = 0
    standing: dict[str, Decision] = field(default_factory=dict)
    """Verdicts that staff made stick, by the signature of the failure."""

    @property
    def in_doubt(self) -> Intent | None:
        """The call that was started, and whose end nobody has recorded."""
        intent = self.intent
        return intent if intent and (intent.attempts or intent.unknown_outcome) and not intent.finished else None

    def mark_failed(self, node: str) -> None:
        if node not in self.failed:
            self.failed = [*self.failed, node]


@dataclass(slots=True)
class EarlierMessage:
    """An earlier message of the customer's, kept so that a later question can be answered from it."""

    text: str
    """With its secrets, and the values that have been used, taken out."""
    at: datetime
    read_for: list[str] = field(default_factory=list)
    """The fields that it has been read for. It is never read twice for one."""
    spent: list[str] = field(default_factory=list)
    """The kinds of field that it can no longer fill."""
    unclear: bool = False
    """It was not understood, so its values are only suggested."""


@dataclass(slots=True)
class FinishedFlow:
    """A flow that has ended, as the customer may refer to it."""

    flow: str
    at: datetime
    values: dict[str, str] = field(default_factory=dict)
    """Its answers that say who the customer is, or which order they meant."""
    outcome: str = ""
    """The bot's last words about it, if it did something or was stopped."""
    acted: bool = False
    """It had an effect."""
    fresh: bool = True
    """The customer has not written since."""


@dataclass(slots=True)
class Task:
    """Something that the customer is doing: a run, then the sub-flows that it is inside."""

    runs: list[Run]
    interrupt: str | None = None
    """The id of the open interrupt that it waits on."""
    parked: bool = False
    """It is out of the conversation until staff have answered, and the answer has been picked up."""
    decision: Decision | None = None
    background: bool = False
    """It is going on from an answer, and has not yet asked the customer anything."""
    opened_at: datetime | None = None
    """When the bot brought it up by itself. The customer's silence about it is counted from then at the earliest."""
    said: list[EarlierMessage] = field(default_factory=list)
    """The latest messages of this request, oldest first."""
    queued: Literal["untold", "told"] | None = None
    """It was asked for beside another request, and waits its turn. The customer is told so once."""

    def unpark(self) -> None:
        self.interrupt, self.parked = None, False


@dataclass(slots=True)
class PendingTransfer:
    """A transfer that a tool or a model has asked for, which waits until the calls beside it are settled."""

    reason: str
    to: str
    queue: str | None = None
    cause: str = ""


@dataclass(slots=True)
class ModelCall:
    """A tool call that a model has asked for."""

    id: str
    """The provider's, which only the model ever sees again."""
    key: str
    """Its `tool_call_id` in events and interrupts, and its idempotency key."""
    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    task: Task | None = None
    """Holds its journal entry and its interrupt, until there is a result."""
    result: str | None = None
    """What the model is told."""
    status: str = ""
    """As in its `tool_result` event."""
    effect: bool = False
    fingerprints: list[str] = field(default_factory=list, metadata={"alias": "marks"})
    """Of the call as it was asked for, and as it was made."""


@dataclass(slots=True)
class Round:
    """One response of a model that called tools."""

    text: str
    calls: list[ModelCall]
    original: Any = None


@dataclass(slots=True)
class AgentRun:
    """A model's work on one message. It is stored only while a call is running or waiting."""

    agent: str
    rounds: list[Round] = field(default_factory=list)
    remark: str = ""
    """What the model is told last, before it goes on."""
    corrected: bool = False
    """It has had its one warning."""
    waited: bool = False
    transfer: PendingTransfer | None = None
    flow: str | None = None
    """The one that it has asked to start."""

    @property
    def calls(self) -> list[ModelCall]:
        return [call for past in self.rounds for call in past.calls]

    @property
    def acted(self) -> bool:
        return any(call.effect and call.status == "ok" for call in self.calls)

    @property
    def tasks(self) -> list[Task]:
        return [call.task for call in self.calls if call.task]


@dataclass(frozen=True, slots=True)
class Line:
    """One entry of the history that a model sees."""

    role: str
    """One of "customer", "bot", "operator", "note" and "tool". An open set."""
    text: str
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    seq: int = 0


@dataclass(slots=True)
class ModelContext:
    """What a model sees of the past: the summary, then the lines that are carried, then the log from `after` on."""

    after: int = 0
    summary: str = ""
    carried: list[Line] = field(default_factory=list)
    memory: dict[str, Any] = field(default_factory=dict)
    """What an input filter has put in the place of working memory. None hides a key."""


@dataclass(slots=True)
class CountedQuestion:
    """A question that the overview counts as unanswered."""

    day: str
    flow: str
    node: str
    question: str
    left: bool = False
    """The customer has cancelled, turned to another flow, or gone to a person."""


@dataclass(slots=True)
class Schedule:
    flow: str
    at: datetime
    values: dict[str, Any] = field(default_factory=dict)
    key: str | None = None


@dataclass(slots=True)
class CachedResult:
    result: Any
    until: datetime


@dataclass(slots=True)
class OpenTurn:
    """A turn that was committed part-way. Any process can finish it."""

    first_seq: int
    message_id: str | None = None
    spoke: bool = False
    own: bool = False
    """A customer's own turn, whose words go back to the caller rather than through `deliver`."""
    owed: bool = False
    """It is for a message that a channel stored, whose sender is owed a reply."""


@dataclass(slots=True)
class Continuation:
    """A resume that was recorded without the app, and waits for a process that has it."""

    values: dict[str, Any] = field(default_factory=dict)
    assignee: str | None = None
    queue: str | None = None
    """With `assignee`, where the hold was. It returns there if the flow cannot go on."""


@dataclass(slots=True)
class Burst:
    """Messages that were stored without a reply, to be read together with the next."""

    text: str
    """As it was masked and guarded, and ready for the next message to be added."""
    count: int
    seq: int
    """Of the last of them."""
    next_key: str
    """Names the message that was waiting. If anything else comes first, these are answered without it."""
    due_at: datetime
    """So they are if nothing has come by then."""
    early: bool = False
    late: bool = False
    """Whether the first was written before the open question, and before the bot's last reply."""


@dataclass(slots=True)
class TextAnswer:
    """The customer's last message was taken as free text, so one that was already on its way may add to it."""

    field: str
    question_id: str | None = None


@dataclass(slots=True)
class Snapshot:
    agent: str
    user_id: str | None = None
    locale: str | None = None
    timezone: str | None = None
    channel: str | None = None
    """The one by which the customer is reached. With none, that is `deliver`."""
    tasks: list[Task] = field(default_factory=list)
    """The last that is not parked is the one in progress. The others return as it ends."""
    clarification: Question | None = field(default=None, metadata={"alias": "aside"})
    """A question of the bot's own, such as "A or B?". It stands over the flow's question for one message."""
    said: list[EarlierMessage] = field(default_factory=list)
    """What the customer wrote before any flow was open, such as a greeting. The next flow gets it."""
    finished: list[FinishedFlow] = field(default_factory=list)
    """The last few flows that have ended, oldest first."""
    secret_asked: bool = False
    """Since the last message, a secret was asked for. The next one is masked, whatever has happened meanwhile."""
    secrecy: Secrecy = field(default_factory=Secrecy)
    settled: bool = False
    """The last message finished a flow that had effects, so a "no, wait" now comes too late."""
    misses: int = 0
    """Messages in a row that were not understood."""
    failures: dict[str, int] = field(default_factory=dict)
    """Recoverable errors of each action since its last success. Kept here so that starting over does not reset it."""
    remembered: dict[str, CachedResult] = field(default_factory=dict)
    unheard: list[str] = field(default_factory=list)
    """Said in a turn whose caller had died, with no `deliver` to carry it. The next turn begins with it."""
    schedules: list[Schedule] = field(default_factory=list)
    turn: OpenTurn | None = None
    continuation: Continuation | None = None
    acted: bool = False
    """A tool with effects has succeeded, so a model that says so may be telling the truth."""
    effects: list[str] = field(default_factory=list)
    """The marks of the latest effects, so that a model cannot repeat one unless the customer agrees."""
    acted_on: list[str] = field(default_factory=list)
    """The ids in those calls and their results, which are the ones that a model may say it has acted on."""
    agent_runs: list[AgentRun] = field(default_factory=list, metadata={"alias": "talks"})
    memory: dict[str, Any] = field(default_factory=dict)
    context: ModelContext = field(default_factory=ModelContext)
    filtered: ModelContext | None = None
    """Stands in for `context` while an agent with an input filter has the conversation."""
    arriving: bool = False
    """The agent has just been passed the conversation, and has yet to deal with the message."""
    spent: list[str] = field(default_factory=list)
    """Flows that have had effects since the last message, and that the next agent must not start from it again."""
    made: dict[str, bool] = field(default_factory=dict)
    """The marks of the effects since the last message, and whether a model asked for each."""
    began: str = ""
    """The day of the customer's first message."""
    outcome: str = ""
    """What the overview counts it as."""
    asked: list[CountedQuestion] = field(default_factory=list)
    pair: list[str] = field(default_factory=list)
    """The two agents of the last handoff."""
    bounces: int = 0
    """Handoffs in a row between them."""
    heard_at: datetime | None = None
    """When the customer last wrote, or was handed back to the bot."""
    unprompted: int = 0
    """The `seq` of the last question that was not asked in reply to the customer."""
    cut_in_at: datetime | None = None
    """When the bot last cut in on a customer who may have been answering another question, or an operator."""
    upgrading: bool = False
    """It was stored in format 1, and a process with the app has yet to bring its open work up to date."""
    burst: Burst | None = None
    text_answer: TextAnswer | None = None

    @property
    def seen(self) -> ModelContext:
        return self.filtered or self.context

    @property
    def calls(self) -> list[Task]:
        """The calls of models that have no result yet."""
        return [task for agent_run in self.agent_runs for task in agent_run.tasks]

    @property
    def tasks_and_calls(self) -> list[Task]:
        return self.tasks + self.calls if self.agent_runs else self.tasks

    @property
    def unparked(self) -> list[Task]:
        return [task for task in self.tasks if not task.parked]

    @property
    def task(self) -> Task | None:
        for task in reversed(self.tasks):
            if not task.parked:
                return task
        return None

    @property
    def run(self) -> Run | None:
        task = self.task
        return task.runs[-1] if task else None

    @property
    def question(self) -> Question | None:
        """What the flow in progress has asked."""
        task = self.task
        return task.runs[-1].question if task else None

    @property
    def last_asked(self) -> Question | None:
        return self.clarification or self.question

    @property
    def interrupted(self) -> Run | None:
        """The run that returns when the task in progress ends."""
        waiting = self.unparked[:-1]
        return waiting[-1].runs[-1] if waiting else None

    @property
    def pending(self) -> bool:
        """Something is saved that a process with the app must carry on."""
        for task in self.tasks_and_calls:
            if task.parked and task.decision:
                return True
        return bool(self.turn or self.continuation)

    def silent_since(self, task: Task | None) -> datetime | None:
        """When the customer's silence about a task began."""
        return max(filter(None, (self.heard_at, task.opened_at if task else None)), default=None)

    def waiting_on(self, interrupt_id: str) -> Task | None:
        return next((task for task in self.tasks_and_calls if task.interrupt == interrupt_id), None)

    def drop(self, task: Task) -> None:
        self.tasks = [other for other in self.tasks if other is not task]

    def end(self, agent_run: AgentRun) -> None:
        self.agent_runs = [other for other in self.agent_runs if other is not agent_run]

    def to_front(self, task: Task) -> Task:
        self.drop(task)
        self.tasks.append(task)
        return task
