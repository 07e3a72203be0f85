"""What a run will do, all drawn from its seed. How the processes then interleave is up to the machine."""

from dataclasses import dataclass, field, replace
from random import Random

_SCRIPTS = {"refund": 50, "chat": 10, "approved": 17, "denied": 5, "continued": 9, "dealt_with": 8, "ignored": 1}
"""Each with its share of the conversations. In the last three, the customer asks for a person."""

_IN_A_TOOL = ("paid", "paying", "booking", "looking")
_KINDS = {
    "kill": (4, _IN_A_TOOL),
    "duplicate_messages": (3, ()),
    "duplicate_answers": (3, ()),
    "freeze": (3, ("paying", "paid", "booking", "looking")),
    "cut_clients": (3, _IN_A_TOOL),
    "cut_database": (3, _IN_A_TOOL),
    "fill_disk": (2, _IN_A_TOOL),
    "restart_database": (1, _IN_A_TOOL),
    "deploy": (1, ("confirming",)),
}
"""Each with its weight, and the moments that it can be aimed at."""
_ONLY_ON = {"cut_database": "postgres", "fill_disk": "sqlite"}


@dataclass(frozen=True, slots=True)
class Fault:
    kind: str
    conversation: str
    """It strikes once this one has begun."""
    moment: str | None = None
    """The ledger entry of that conversation at which it strikes. With none, it hits whatever is going on."""
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Mishap:
    """A request to the bank that gets no clear answer."""

    how: str
    """The bank does one of three things: "drop" the connection, "stall" past the time-out, or answer an "error"."""
    pays: bool


MISHAPS = [Mishap(how, pays) for how in ("drop", "stall", "error") for pays in (True, False)]
SLIPS = [(), ("continue",), ("resume",), ("continue", "resume")]
CUSTOMERS = ["waits", "tries_again", "leaves"]
_MISHAPS_IN_A_ROW = {0: 85, 1: 12, 2: 3}
"""Each with its share of the conversations."""


@dataclass(frozen=True, slots=True)
class Habits:
    """How the bank treats one conversation's payment, and what the people do when its outcome is unknown."""

    mishaps: tuple[Mishap, ...] = ()
    """For its first requests. The later ones go well."""
    slips: tuple[str, ...] = ()
    """The hand-backs that an operator tries without thinking, before a careful one comes."""
    customer: str = "waits"
    takes_over: bool = False
    """The careful operator first writes to the customer, which silences the bot."""
    if_paid: str = "substitute"
    if_unpaid: str = "retry"


@dataclass(frozen=True, slots=True)
class Plan:
    store: str
    seed: int
    scripts: dict[str, str]
    """By conversation, in the order in which they begin."""
    faults: list[Fault]
    habits: dict[str, Habits] = field(default_factory=dict)

    def habits_of(self, conversation: str) -> Habits:
        return self.habits.get(conversation, Habits())


def kinds_for(store: str) -> list[str]:
    return [kind for kind in _KINDS if _ONLY_ON.get(kind, store) == store]


def draw(store: str, conversations: int, faults: int, seed: int) -> Plan:
    """The first faults are one of each kind, all aimed. Half of the others are aimed."""
    if not 0 <= faults < conversations < 1_000_000:
        raise ValueError("there must be fewer faults than conversations, and under a million of those.")
    random, kinds = Random(seed), kinds_for(store)
    ids = [f"c{number:06}" for number in range(conversations)]
    scripts = dict(zip(ids, random.choices(list(_SCRIPTS), list(_SCRIPTS.values()), k=conversations), strict=True))
    habits, drawn = {conversation: _habits(random) for conversation in ids}, []
    for number in range(faults):
        if number < len(kinds):
            kind = kinds[number]
            moment = next(iter(_KINDS[kind][1]), None)
        else:
            [kind] = random.choices(kinds, [_KINDS[kind][0] for kind in kinds])
            moment = random.choice(_KINDS[kind][1] or [None]) if random.random() < 0.5 else None
        conversation = ids[(number + 1) * conversations // (faults + 1)]
        scripts[conversation] = "approved" if kind == "duplicate_answers" else "refund"
        if moment:  # A mishap could keep it from getting there.
            habits[conversation] = replace(habits[conversation], mishaps=())
        drawn.append(Fault(kind, conversation, moment, random.getrandbits(32)))
    return Plan(store, seed, scripts, drawn, habits)


def _habits(random: Random) -> Habits:
    [mishaps] = random.choices(list(_MISHAPS_IN_A_ROW), list(_MISHAPS_IN_A_ROW.values()))
    return Habits(
        tuple(random.choices(MISHAPS, k=mishaps)),
        random.choice(SLIPS),
        random.choice(CUSTOMERS),
        takes_over=random.random() < 0.5,
        if_paid=random.choice(["substitute", "went_through"]),
        if_unpaid=random.choice(["retry", "did_not_happen"]),
    )
