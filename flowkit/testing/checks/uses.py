"""Everything that a flow takes from its namespace: what each node reads, and what it passes on as parameters."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from flowkit.authoring.forms import Record
from flowkit.authoring.nodes import Action, Call, Collect, Confirm, Decide, Handoff, Input, Invocation, Node, Reply
from flowkit.authoring.shapes import Shape
from flowkit.authoring.templates import Expression, Predicate, Template, parse
from flowkit.testing.checks.conditions import condition_of, term_of, tree_of
from flowkit.testing.checks.graph import Graph
from flowkit.testing.checks.introspection import element
from flowkit.testing.checks.logic import Formula, Term, both, negate
from flowkit.testing.checks.reading import Read, Reader


@dataclass(frozen=True, slots=True)
class Use:
    node: Node | None
    """None for the flow's `returns`."""
    what: str
    read: Read
    parameter: bool = False


@dataclass(frozen=True, slots=True)
class Argument:
    node: Node | None
    what: str
    source: str
    term: Term
    annotation: Any
    wanted: Shape


@dataclass
class Uses:
    graph: Graph
    reads: list[Use] = field(default_factory=list)
    arguments: list[Argument] = field(default_factory=list)

    def __post_init__(self) -> None:
        flow = self.graph.flow
        for name in self.graph.reached:
            self._node(flow.nodes[name])
        # A flow that nothing calls ends well even if it cannot give its result.
        if self.graph.called and isinstance(flow.returns, Record):
            required = {name: info.is_required() for name, info in flow.returns.fields.items()}
            self._fill(None, "the field {!r} of returns", required, {}, _shapes(flow.returns))
        elif self.graph.called and isinstance(flow.returns, Expression):
            self._expression(None, "returns", flow.returns)

    def _node(self, node: Node) -> None:
        for what, template in _templates(node):
            self._template(node, what, template)
        match node:
            case Collect():
                for name, (items, label) in node.offers.items():
                    item = element(self._expression(node, f"the list of choices for {name!r}", items))
                    self._template(node, f"the label for {name!r}", label, item=item)
            case Decide():
                guard: Formula = True
                for target, condition in node.conditions.items():
                    self._expression(node, f"the condition for {target!r}", condition, guard)
                    guard = both(guard, negate(condition_of(condition)))
            case Action():
                what = f"the parameter {{!r}} of {_plain(node.tool.name)}"
                self._invocation(node, what, self.graph.flow.parameter_shapes[node.name])
            case Call():
                self._invocation(
                    node, f"the input {{!r}} of flow {_plain(node.flow.name)!r}", _shapes(node.flow.inputs)
                )

    def _invocation(self, node: Invocation, what: str, shapes: Mapping[str, Shape]) -> None:
        self._fill(node, what, node.parameters(), node.remapped, shapes)

    def _fill(
        self,
        node: Node | None,
        what: str,
        required: Mapping[str, bool],
        remapped: Mapping[str, Expression],
        shapes: Mapping[str, Shape],
    ) -> None:
        for name in dict.fromkeys([*required, *remapped]):
            label = what.format(name)
            if expression := remapped.get(name):
                annotation = self._expression(node, label, expression, parameter=True)
                source, term = expression.source, term_of(tree_of(expression))
            elif name in self.graph.types:
                source, term, annotation = name, (name,), self.graph.types[name]
                if required[name]:
                    self.reads.append(Use(node, label, Read("name", term, True), parameter=node is not None))
            else:
                continue
            if name in shapes:
                self.arguments.append(Argument(node, label, source, term, annotation, shapes[name]))

    def _template(self, node: Node, what: str, template: Template, **local: Any) -> None:
        for source in template.sources.values():
            reader = Reader(self.graph.types)
            reader.template(parse(source), local)
            self.reads += [Use(node, what, read) for read in reader.reads]

    def _expression(
        self,
        node: Node | None,
        what: str,
        expression: Expression | Predicate,
        guard: Formula = True,
        *,
        parameter: bool = False,
    ) -> Any:
        if isinstance(expression, Predicate):
            self.reads += [Use(node, what, Read("name", (name,), guard)) for name in sorted(expression.names)]
            return Any
        reader = Reader(self.graph.types)
        annotation = reader.visit(tree_of(expression), guard, {})
        self.reads += [Use(node, what, read, parameter) for read in reader.reads]
        return annotation


def _templates(node: Node) -> Iterator[tuple[str, Template]]:
    found: list[tuple[str, Template | None]] = []
    match node:
        case Collect():
            found += [("the question", question) for question in node.questions.values()]
        case Input():
            found += [("the question", question) for question in node.questions]
        case Reply():
            found += [("the template", node.template), ("the prompt", node.prompt_template)]
        case Confirm():
            found += [("the template", node.template)]
        case Handoff():
            found += [("the template", node.template), ("the reason", node.reason_template)]
    return ((what, template) for what, template in found if template)


def _shapes(record: Record | None) -> Mapping[str, Shape]:
    """None for a model whose validators could convert what it is given."""
    if record is None:
        return {}
    rules = record.model.__pydantic_decorators__
    if rules.field_validators or rules.model_validators:
        return {}
    return {name: shape for name, shape in record.shapes.items() if not record.fields[name].metadata}


def _plain(name: str) -> str:
    return name.replace("{", "{{").replace("}", "}}")
