"""A parameter that is given a value of the wrong type."""

from collections.abc import Iterator

from flowkit.authoring.nodes import REVIEW, Action, Collect, Input
from flowkit.testing.checks.attributes import is_tested
from flowkit.testing.checks.findings import Finding
from flowkit.testing.checks.fitting import fit, refuses
from flowkit.testing.checks.graph import Graph, Path
from flowkit.testing.checks.introspection import members, spell, values_of
from flowkit.testing.checks.logic import Defined, Fact, Formula, Term, atoms, both
from flowkit.testing.checks.paths import find_path
from flowkit.testing.checks.uses import Argument, Uses


def wrong_types(uses: Uses) -> Iterator[Finding]:
    for argument in uses.arguments:
        if finding := _wrong_kind(uses.graph, argument) or _wrong_value(uses.graph, argument):
            yield finding


def _wrong_kind(graph: Graph, argument: Argument) -> Finding | None:
    kinds = [member for member in members(argument.annotation) if values_of(member) != [None]]
    verdicts = {fit(member, argument.wanted) for member in kinds if values_of(member) is None}
    never = verdicts == {"never"} and all(values_of(member) is None for member in kinds)
    if not never and (verdicts <= {"unknown"} or _has_pattern(graph, argument.term)):
        return None
    if (path := find_path(graph, argument.node, _is_set(argument.term))) is None:
        return None
    if not never and argument.term and _other_tests(graph, path, argument.term, same_too=True):
        return None
    given, wanted = spell(argument.annotation), spell(argument.wanted.annotation)
    some = "" if never else ", and only some of those fit"
    message = f"{argument.what} takes {wanted}, but {argument.source} is {given}{some}."
    fix = "Give both the same type, or convert the value with an expression in args."
    return graph.finding("wrong_type", argument.node, path, message, fix, error=never)


def _wrong_value(graph: Graph, argument: Argument) -> Finding | None:
    """Of a type that has only a few, which the branches on the way may have narrowed."""
    term = argument.term
    values = [value for member in members(argument.annotation) for value in values_of(member) or ()]
    for value in (value for value in values if refuses(argument.wanted, value)):
        it_is = Fact(term, "is" if value is None else "eq", value) if term else True
        path = find_path(graph, argument.node, both(_is_set(term), it_is))
        if path is None or (term and is_tested(graph, path, True, term)):
            continue
        always = len(values) == 1 and len(members(argument.annotation)) == 1
        sure = always or (_is_free(graph, term, value) and not _other_tests(graph, path, term))
        wanted = spell(argument.wanted.annotation)
        subject = argument.source if term else "its value"
        message = f"{argument.what} takes {wanted}, but {subject} {'is' if always else 'may be'} {value!r}."
        fix = f"Let it take {value!r}, or {'pass something else' if always else 'turn that case away with a decide'}."
        return graph.finding("wrong_type", argument.node, path, message, fix, error=sure)
    return None


def _is_set(term: Term) -> Formula:
    return Defined(term[:1]) if term else True


def _other_tests(graph: Graph, path: Path, term: Term, *, same_too: bool = False) -> bool:
    """Whether a branch on the way could stand for a test of the value, as `found` may for `order`."""
    for atom in atoms(*map(graph.condition, path)):
        if not isinstance(atom, Fact) or (same_too if atom.term == term else atom.term[0] in graph.results):
            return True
    return False


def _is_free(graph: Graph, term: Term, value: object) -> bool:
    """Whether nothing but its type limits it. A record's own rules, or a validator, may exclude the value."""
    if len(term) != 1:
        return False
    for node in (node for node in graph.flow.nodes.values() if term[0] in node.sets()):
        if isinstance(node, Action) and node.on_error is REVIEW and value is None:
            return False
        if isinstance(node, Collect | Input):
            rules = node.model.__pydantic_decorators__
            default = node.model.model_fields[term[0]]
            if rules.field_validators or rules.model_validators or (value is None and default.default is not None):
                return False
    return True


def _has_pattern(graph: Graph, term: Term) -> bool:
    """It may admit only what fits, such as digits."""
    slots = (node.form.slots.get(term[0]) for node in graph.flow.collects.values()) if len(term) == 1 else ()
    return any(slot and (slot.pattern or slot.reader) for slot in slots)
