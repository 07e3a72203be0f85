"""Makes rival interpretations of a whole message.

Each proposer looks for one kind of meaning, and says how good its evidence is. None of them decides: that is `rank`'s
job. They are listed with the best evidence first, so that the later ones can often be left out.
"""

from collections.abc import Awaitable, Callable

from flowkit.understanding.analysis import Analysis
from flowkit.understanding.interpretation import Interpretation
from flowkit.understanding.propose import answers, buttons, clarifications, confirms, flows, remarks, requests, waiting
from flowkit.understanding.situation import Situation

Proposer = Callable[[Analysis], Awaitable[list[Interpretation]]]


def proposers_for(situation: Situation) -> list[Proposer]:
    """Return the proposers that can have something to say in a situation, in the order in which they are tried."""
    answering, confirming = situation.in_flow and situation.asked, situation.in_flow and not situation.asked
    table: list[tuple[Proposer, object]] = [
        (buttons.propose, True),
        (requests.propose_person, True),
        (clarifications.propose, situation.clarification),
        (waiting.propose, situation.waiting),
        (requests.propose_withdrawal, situation.queued),
        (confirms.propose_yes, confirming),
        (requests.propose, True),
        (answers.propose, answering),
        (confirms.propose, confirming),
        (flows.propose, True),
        (answers.propose_free_text, answering),
        (answers.propose_by_meaning, situation.asked),
        (requests.propose_in_part, True),
        (remarks.propose, True),
    ]
    return [proposer for proposer, applies in table if applies]
