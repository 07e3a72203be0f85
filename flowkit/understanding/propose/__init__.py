"""Makes rival interpretations of a whole message.

Each proposer looks for one kind of meaning, and says how good its evidence is. None of them decides: that is `rank`'s
job. They are listed with the best evidence first, so that the later ones can often be left out.
"""

from collections.abc import Awaitable, Callable

from flowkit.understanding.analysis import Analysis
from flowkit.understanding.interpretation import Interpretation
from flowkit.understanding.propose import answers, buttons, clarifications, confirms, flows, remarks, requests, waiting

PROPOSERS: tuple[Callable[[Analysis], Awaitable[list[Interpretation]]], ...] = (
    buttons.propose,
    requests.propose_person,
    clarifications.propose,
    waiting.propose,
    requests.propose_withdrawal,
    confirms.propose_yes,
    requests.propose,
    answers.propose,
    confirms.propose,
    flows.propose,
    answers.propose_free_text,
    answers.propose_by_meaning,
    requests.propose_in_part,
    remarks.propose,
)
