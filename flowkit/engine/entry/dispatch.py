"""Who deals with a message: the guards, then the readers, a model's opinion, knowledge, free talk or the flows."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from flowkit.authoring.slots import Kind
from flowkit.engine.dialogue import lapses, recall, repairs
from flowkit.engine.dialogue.apply import apply_commands, ask_again
from flowkit.engine.dialogue.context import ParsedMessage, interpret
from flowkit.engine.dialogue.questions import send_question
from flowkit.engine.entry.incoming import Timing
from flowkit.engine.flows.interpreter import safely, walk
from flowkit.engine.llm import knowledge, loop, tool_calls
from flowkit.engine.llm.fallback import interpret_with_model
from flowkit.engine.tools import guards
from flowkit.engine.turn.outcomes import (
    Continue,
    Outcome,
    Transfer,
    Wait,
)
from flowkit.engine.turn.state import TurnState
from flowkit.understanding.commands import (
    Answer,
    CannotDo,
    Closing,
    Command,
    Correction,
    Guess,
    SetValue,
    SideQuestion,
    StartFlow,
    Unclear,
    WhichFlow,
)
from flowkit.understanding.intents.cues import trailing_question
from flowkit.understanding.intents.requests import Request
from flowkit.understanding.llm.doubts import Doubt, doubt_about
from flowkit.understanding.recall import leftover_of

_SECOND_THOUGHTS = (Correction(), Request.CANCEL, Request.GO_BACK, Request.WAIT)
_TIME_TO_TYPE = timedelta(seconds=10)


async def dispatch_message(turn: TurnState, text: str, timing: Timing) -> Outcome:
    snapshot, early, unseen = turn.snapshot, timing.predates_question, timing.question_replaced
    if lapses.has_lapsed(turn, snapshot.task):
        if outcome := await _after_silence(turn, text):
            return outcome
        early = early or snapshot.last_asked is not None
    else:
        lapses.drop_lapsed(turn)
    early = early or _was_being_typed(turn)
    if early and snapshot.clarification and snapshot.clarification.kind == "meant":
        snapshot.clarification = None
    parsed = await interpret(turn, text, question_replaced=unseen)
    if early and _answers_unseen_question(turn, parsed, timing):
        return ask_again(turn)
    turn.app.probe.ranked(parsed.ranking)
    if parsed.commands == [Correction()]:
        snapshot.said = []
    if turn.message.text and not unseen:
        recall.remember(turn, snapshot.task, leftover_of(parsed.analysis, parsed.ranking))
    if snapshot.agent_runs and (outcome := await _about_calls(turn, parsed, early=early)):
        return outcome
    if not isinstance(commands := parsed.commands if unseen else await _understood(turn, parsed), list):
        return commands
    if snapshot.task is None and _is_for_talk(turn, parsed, commands[0]):
        return await _talk(turn, parsed, commands)
    if transfer := await _answer_trailing_question(turn, parsed, commands):
        return transfer
    return await _answer(turn, parsed, commands) or apply_commands(
        turn, commands, parsed.about, predates_question=early
    )


async def _answer_trailing_question(turn: TurnState, parsed: ParsedMessage, commands: list[Command]) -> Transfer | None:
    """Answer a question that follows an answer, as in "yes, and is delivery free?", or say that the bot cannot."""
    has_pages = isinstance(turn.agent.knowledge, Path)
    must_mention = commands == [Answer(True)] and parsed.ranking.best.unexplained
    if not (has_pages or must_mention) or any(isinstance(one, StartFlow) for one in commands[1:]):
        return None
    answers = any(isinstance(one, SetValue) or (one == Answer(True) and turn.snapshot.task) for one in commands)
    if not (answers and (question := trailing_question(parsed.analysis.message))):
        return None
    told = has_pages and await knowledge.tell(turn, question, sure=True)
    if not told and must_mention:
        turn.reply.preface(turn.phrase("unanswered"))
    return told if isinstance(told, Transfer) else None


def reject_message(turn: TurnState, screened: guards.Screened) -> Outcome:
    """A message that a guard has stopped. Whatever was being asked is asked again."""
    transfer = guards.refuse(turn, screened)
    return replace(transfer, leaves=True) if transfer else ask_again(turn)


async def advance(turn: TurnState, outcome: Outcome | None = None) -> None:
    """Run the flows from an outcome. Each agent that is passed the conversation on the way gets the same message."""
    if not turn.snapshot.arriving:
        await walk(turn, outcome or Continue())
    while turn.snapshot.arriving:
        await walk(turn, await safely(_dispatch_again(turn)))


async def _dispatch_again(turn: TurnState) -> Outcome:
    """An agent that has just been passed the conversation deals with the same message, as a request of its own."""
    if turn.unsaved_result:
        await turn.checkpoint()
    turn.snapshot.arriving = False
    screened = await guards.screen(turn, turn.agent.input_guards if turn.message.text else (), turn.message.text or "")
    guards.record(turn, screened, "input", message=turn.message.seq, text=screened.text if screened.rewritten else None)
    if not screened.passed:
        return reject_message(turn, screened)
    turn.message.text = screened.text or None
    parsed = await interpret(turn, screened.text, afresh=True)
    if not isinstance(commands := await _understood(turn, parsed), list):
        return commands
    first = commands[0]
    if isinstance(first, WhichFlow | Guess) or (isinstance(first, StartFlow) and first.flow not in turn.snapshot.spent):
        return await _answer(turn, parsed, commands) or apply_commands(turn, commands)
    if turn.agent.talks and (outcome := await loop.begin(turn, arriving=True)):
        return outcome
    if outcome := await knowledge.answer(turn, sure=not parsed.analysis.asks):
        return outcome
    if turn.agent.talks and not turn.agent.offered:
        return loop.give_up(turn)
    return Continue() if turn.snapshot.task else repairs.when_idle(turn, Request.HELP, settled=False)


async def _after_silence(turn: TurnState, text: str) -> Outcome | None:
    """The open question has lapsed. Gives None if the message is now to be read in the ordinary way."""
    snapshot, task = turn.snapshot, turn.snapshot.task
    snapshot.misses, snapshot.settled, snapshot.said = 0, False, []
    if snapshot.clarification and snapshot.clarification.kind != "approval":
        snapshot.clarification = None
    if task is None:
        return None
    in_flow = await interpret(turn, text)
    if in_flow.commands[0] is Request.CANCEL:
        for queued in [other for other in snapshot.unparked if other.queued and other is not task]:
            lapses.drop(turn, queued)
    if in_flow.commands[0] in (Request.PERSON, Request.CANCEL):
        return None
    if lapses.is_opening(turn, await interpret(turn, text, afresh=True), in_flow):
        lapses.drop_lapsed(turn)
        return None
    turn.reply.preface(turn.phrase("recall", flow=turn.flow_label(task.runs[0].flow)))
    return ask_again(turn)


def _was_being_typed(turn: TurnState) -> bool:
    """A channel has no `question_id`, so a message just after the bot has cut in is taken to be for earlier words."""
    cut_in_at, turn.snapshot.cut_in_at = turn.snapshot.cut_in_at, None
    return bool(turn.snapshot.channel and cut_in_at and turn.app.clock() - cut_in_at < _TIME_TO_TYPE)


def _answers_unseen_question(turn: TurnState, parsed: ParsedMessage, timing: Timing) -> bool:
    """Whether a message that was written before the open question would be taken for an answer that it is not."""
    first = parsed.commands[0]
    if timing.names_old_question:
        return turn.snapshot.task is not None and first is not Request.PERSON and not _names_a_flow(parsed.commands)
    situation = parsed.analysis.situation
    agrees = bool(situation.question and situation.question.options and parsed.analysis.consent)
    yes_or_no = {slot.name for slot in situation.asked if slot.kind is Kind.BOOL or agrees}
    return isinstance(first, SetValue) and first.field in yes_or_no and len(parsed.commands) == 1


async def _about_calls(turn: TurnState, parsed: ParsedMessage, *, early: bool) -> Outcome | None:
    """A message while a model's calls wait: a yes or no to one, or a cancellation of those that wait on staff."""
    snapshot, command, cancelled = turn.snapshot, parsed.commands[0], []
    if snapshot.clarification and snapshot.clarification.kind == "approval":
        if command in (Request.REPEAT, Request.WAIT, Request.WHY) or (early and isinstance(command, Answer)):
            turn.reply.preface(turn.phrase("why_confirm") if command is Request.WHY else "")
            send_question(turn, snapshot.clarification)
            return Wait()
        if isinstance(command, Answer) and (
            agent_run := tool_calls.decide(turn, snapshot.clarification.fields[0], yes=command.yes)
        ):
            return await loop.resume(turn, agent_run)
        if parsed.analysis.asks and (outcome := await knowledge.answer(turn, sure=True)):
            return outcome
        snapshot.clarification = None
        if (cancelled := tool_calls.withdraw(turn, "customer")) and command is not Request.CANCEL:
            turn.reply.preface(turn.phrase("denied"))
    elif command is Request.CANCEL and snapshot.task is None:
        cancelled = tool_calls.withdraw(turn, "staff")
    if not cancelled or command is not Request.CANCEL:
        return None
    turn.reply.say(
        turn.phrase("cancelled_late" if any(agent_run.acted for agent_run in cancelled) else "cancelled", flow="")
    )
    return Continue()


async def _understood(turn: TurnState, parsed: ParsedMessage) -> list[Command] | Outcome:
    """A general question that the help pages plainly answer is answered here, and needs no understanding."""
    agent, commands, analysis = turn.agent, parsed.commands, parsed.analysis
    names_a_flow = agent.knowledge is not None and _names_a_flow(commands)
    if agent.understanding_model is None and not (names_a_flow and analysis.asks):
        return commands
    doubt = await doubt_about(analysis, parsed.ranking)
    if agent.talks and commands == [Answer(True)] and not (turn.snapshot.task or turn.snapshot.clarification):
        doubt = Doubt(commands, True)  # The model may have offered to start a flow.
    if doubt is None:
        return commands
    plain = doubt.open and analysis.asks_in_general and isinstance(agent.knowledge, Path)
    if plain and (outcome := await knowledge.answer(turn, sure=True)):
        return outcome
    if (opinion := await interpret_with_model(turn, analysis, doubt)) is not None:
        return opinion
    return (
        [SideQuestion()]
        if doubt.open and analysis.asks and _names_a_flow(commands) and len(commands) == 1
        else commands
    )


def _names_a_flow(commands: list[Command]) -> bool:
    first = commands[0]
    return isinstance(first, StartFlow | WhichFlow) or (isinstance(first, Guess) and first.intent == "start")


def _is_for_talk(turn: TurnState, parsed: ParsedMessage, command: Command) -> bool:
    snapshot = turn.snapshot
    if not (turn.agent.talks and turn.message.text and turn.message.text.strip()):
        return False
    if command is Request.PERSON or (command == Answer(False) and snapshot.clarification):
        return False
    if command in _SECOND_THOUGHTS and (snapshot.settled or parsed.about):
        return False
    return isinstance(command, Unclear | Answer | Correction | Closing | CannotDo | Request)


async def _talk(turn: TurnState, parsed: ParsedMessage, commands: list[Command]) -> Outcome:
    turn.snapshot.clarification, turn.snapshot.settled = None, False
    if outcome := await loop.begin(turn):
        return outcome
    # The model has failed before doing anything. A greeting needs none, and a question may be in the knowledge.
    if commands != [Unclear()] or _names_a_flow(parsed.commands):
        return apply_commands(turn, parsed.commands, parsed.about)
    return await knowledge.answer(turn, sure=True) or loop.give_up(turn)


async def _answer(turn: TurnState, parsed: ParsedMessage, commands: list[Command]) -> Outcome | None:
    """From knowledge. A question that was only set aside from a flow for this goes back to it if nothing is found."""
    first, idle = commands[0], turn.snapshot.task is None
    set_aside = _names_a_flow(parsed.commands) and isinstance(first, SideQuestion | Unclear)
    chasing = parsed.commands == [SideQuestion()] and parsed.about is not None and parsed.about.parked
    if chasing or not (isinstance(first, SideQuestion) or (idle and isinstance(first, Unclear))):
        return None
    asks = parsed.analysis.asks or isinstance(first, SideQuestion)
    if outcome := await knowledge.answer(turn, sure=set_aside or not asks):
        return outcome
    if set_aside:
        start = parsed.commands[0]
        if (
            isinstance(start, StartFlow) and turn.models.consulted and not idle
        ):  # A model doubts it, and it would cut in.
            return apply_commands(turn, [Guess("start", start.flow)], parsed.about)
        # A weak match is no answer to a general question, such as "do you ship to Canada?".
        if not (isinstance(start, Guess) and parsed.analysis.asks_in_general and turn.agent.knowledge):
            return apply_commands(turn, parsed.commands, parsed.about)
    if turn.agent.knowledge is None or not asks or (idle and turn.snapshot.tasks):
        return None
    turn.reply.preface(turn.phrase("dont_know"))
    return ask_again(turn)
