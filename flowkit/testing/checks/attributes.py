"""An attribute that the value's type lacks, and what may be None where it is printed or has one taken."""

from collections.abc import Iterator
from difflib import get_close_matches

from flowkit.authoring.nodes import REVIEW, Action
from flowkit.state.errors import suggest
from flowkit.testing.checks.findings import Finding
from flowkit.testing.checks.graph import Graph, Path
from flowkit.testing.checks.introspection import attributes_of, spell
from flowkit.testing.checks.logic import Defined, Fact, Formula, Opaque, Term, atoms, both
from flowkit.testing.checks.paths import find_path
from flowkit.testing.checks.uses import Use, Uses


def wrong_attributes(uses: Uses) -> Iterator[Finding]:
    graph = uses.graph
    for use in uses.reads:
        read = use.read
        if read.kind == "optional":
            yield from _maybe_none(graph, use)
        elif read.kind != "name" and (path := find_path(graph, use.node, read.guard)) is not None:
            spelled = ".".join(filter(None, (*read.term, read.attribute)))
            if read.kind == "method":
                message, fix = f"{use.what} prints {spelled}, which is a method.", f"Call it: {spelled}()."
            else:
                message = f"{use.what} uses {spelled}, but {spell(read.owner)} has no {read.attribute!r}."
                fix = _fix(read.attribute, attributes_of(read.owner))
            yield graph.finding("unknown_attribute", use.node, path, message, fix, error=True)


def is_tested(graph: Graph, path: Path, guard: Formula, term: Term) -> bool:
    """By a predicate or an expression that is not looked into, and which may well rule a value out."""
    found = atoms(guard, *map(graph.condition, path))
    return any(isinstance(atom, Opaque) and term[0] in atom.names for atom in found)


def _maybe_none(graph: Graph, use: Use) -> Iterator[Finding]:
    term, guard = use.read.term, use.read.guard
    path = find_path(graph, use.node, both(Defined(term[:1]), Fact(term, "is", None), guard))
    if path is not None and not is_tested(graph, path, guard, term):
        value, maker = ".".join(term), graph.flow.nodes.get(term[0])
        skipped = len(term) == 1 and isinstance(maker, Action) and maker.on_error is REVIEW
        why = "is None if staff skip it" if skipped else "may be None"
        message = f"{use.what} uses {value}.{use.read.attribute}, but {value} {why}."
        fix = f"Test it first, with a decide or with {{% if {value} %}}."
        if not use.read.attribute:
            message = f"{use.what} prints {value}, which {why}, and then leaves a gap."
            fix += f" If a gap is meant, write {{{{ {value} or '' }}}}."
        yield graph.finding("maybe_none", use.node, path, message, fix, error=False)


def _fix(name: str, known: set[str]) -> str:
    if known and (len(known) <= 20 or get_close_matches(name, known)):
        return suggest(name, known)
    return "Use an attribute that it has, or correct the annotation that gives it this type."
