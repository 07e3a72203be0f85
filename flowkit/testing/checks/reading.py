"""What a template or an expression reads, of which type, and under which of its own conditions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from jinja2 import nodes

from flowkit.testing.checks.conditions import DEFAULT, formula_of, term_of
from flowkit.testing.checks.introspection import Lacking, Method, attribute, element, may_be_none
from flowkit.testing.checks.logic import Defined, Formula, Term, atoms, both, negate

_TOLERANT_TESTS = ("defined", "undefined", "none", "true", "false", "string", "number", "mapping", "boolean", "sameas")
_SAME_ITEMS = ("list", "sort", "reverse", "unique", "select", "reject", "selectattr", "rejectattr")
_ONE_ITEM = ("first", "last", "min", "max", "random")
_FILTERS = {"length": int, "count": int, "int": int, "float": float, "string": str, "join": str}


@dataclass(frozen=True, slots=True)
class Read:
    kind: Literal["name", "lacking", "optional", "method"]
    """A name of the flow's; an attribute that is not there; a use of what may be None; a method that is printed."""
    term: Term
    guard: Formula
    attribute: str = ""
    owner: Any = Any


class Reader:
    def __init__(self, types: Mapping[str, Any]) -> None:
        self.types = types
        self.reads: list[Read] = []

    def template(self, tree: nodes.Template, local: Mapping[str, Any]) -> None:
        # What `set` assigns may outlive its block, so such a name is local throughout.
        assigned = (name.name for one in tree.find_all((nodes.Assign, nodes.AssignBlock)) for name in _stored(one))
        self._each(tree.body, True, {**local, **dict.fromkeys(assigned, Any)})

    def visit(self, tree: nodes.Node, guard: Formula, local: Mapping[str, Any], *, lenient: bool = False) -> Any:
        """Gives its type. With `lenient`, it may itself be undefined, though what it is taken from may not."""
        match tree:
            case nodes.Name(name=name):
                if name not in local and name in self.types and not lenient:
                    self.reads.append(Read("name", (name,), guard))
                return local.get(name, self.types.get(name, Any))
            case nodes.Getattr(node=inner, attr=name) | nodes.Getitem(node=inner, arg=nodes.Const(value=str(name))):
                return self._attribute(inner, name, guard, local, lenient=lenient)
            case nodes.Getitem(node=inner, arg=index):
                self.visit(index, guard, local)
                owner = self.visit(inner, guard, local)
                return owner if isinstance(index, nodes.Slice) else element(owner)
            case nodes.Const(value=value):
                literal: Any = Literal
                return None if value is None else literal[value]
            case nodes.And(left=left, right=right) | nodes.Or(left=left, right=right):
                self.visit(left, guard, local)
                holds = formula_of(left, local)
                further = both(guard, holds if isinstance(tree, nodes.And) else negate(holds))
                self.visit(right, further, local, lenient=lenient)
            case nodes.CondExpr(test=test, expr1=then, expr2=otherwise):
                self.visit(test, guard, local)
                holds = formula_of(test, local)
                self.visit(then, both(guard, holds), local, lenient=lenient)
                if otherwise:
                    self.visit(otherwise, both(guard, negate(holds)), local, lenient=lenient)
            case nodes.Test(node=inner, name=name) if name in _TOLERANT_TESTS:
                self.visit(inner, guard, local, lenient=True)
            case nodes.Filter(node=nodes.Node() as inner):
                return self._filter(tree, inner, guard, local, lenient=lenient)
            case nodes.Call(node=inner):
                called = self.visit(inner, guard, local)
                self._each(tree.iter_child_nodes(exclude=("node",)), guard, local)
                return called.returns if isinstance(called, Method) else Any
            case nodes.List() | nodes.Tuple() | nodes.Dict() | nodes.Pair() | nodes.Assign():
                for child in tree.iter_child_nodes():
                    self.visit(child, guard, local, lenient=True)
            case nodes.Stmt():
                self._statement(tree, guard, local)
            case _:
                self._each(tree.iter_child_nodes(), guard, local)
        return Any

    def _each(self, trees: Iterable[nodes.Node], guard: Formula, local: Mapping[str, Any]) -> None:
        for tree in trees:
            self.visit(tree, guard, local)

    def _statement(self, tree: nodes.Stmt, guard: Formula, local: Mapping[str, Any]) -> None:
        """Any other than these has a scope of its own, and is not looked into."""
        match tree:
            case nodes.Output():
                for part in tree.nodes:
                    printed, term = self.visit(part, guard, local), term_of(part)
                    if term and isinstance(printed, Method):
                        self.reads.append(Read("method", term, guard))
                    elif term and term[0] not in local and may_be_none(printed):
                        self.reads.append(Read("optional", term, guard))
            case nodes.If():
                for branch in (tree, *tree.elif_):
                    self.visit(branch.test, guard, local)
                    holds = formula_of(branch.test, local)
                    self._each(branch.body, both(guard, holds), local)
                    guard = both(guard, negate(holds))
                self._each(tree.else_, guard, local)
            case nodes.For():
                item = element(self.visit(tree.iter, guard, local))
                inner = {**local, "loop": Any, **dict.fromkeys((name.name for name in _stored(tree)), Any)}
                inner |= {tree.target.name: item} if isinstance(tree.target, nodes.Name) else {}
                some = formula_of(tree.iter, local)
                self._each(tree.else_, both(guard, negate(some)), local)
                guard = both(guard, some)
                if tree.test:
                    self.visit(tree.test, guard, inner)
                    guard = both(guard, formula_of(tree.test, inner))
                self._each(tree.body, guard, inner)

    def _attribute(
        self, inner: nodes.Node, name: str, guard: Formula, local: Mapping[str, Any], *, lenient: bool
    ) -> Any:
        owner, term = self.visit(inner, guard, local), term_of(inner)
        found = Any if isinstance(owner, Method) else attribute(owner, name)
        tested = nodes.Test(nodes.Getattr(inner, name, "load"), "defined", [], [], None, None)
        if not lenient and formula_of(tested, local) not in (guards := list(atoms(guard))):
            if found is Lacking and not any(_tests_definition(atom, name) for atom in guards):
                self.reads.append(Read("lacking", term, guard, name, owner))
            elif term and term[0] not in local and may_be_none(owner):
                self.reads.append(Read("optional", term, guard, name, owner))
        return Any if found is Lacking else found

    def _filter(
        self, tree: nodes.Filter, inner: nodes.Node, guard: Formula, local: Mapping[str, Any], *, lenient: bool
    ) -> Any:
        given = self.visit(inner, guard, local, lenient=tree.name in DEFAULT)
        if tree.name in DEFAULT:
            term = term_of(inner)
            for fallback in tree.args[:1]:
                needed = both(guard, negate(Defined(term))) if len(term) == 1 and term[0] not in local else False
                self.visit(fallback, needed, local, lenient=lenient)
            return Any
        self._each(tree.iter_child_nodes(exclude=("node",)), guard, local)
        if tree.name in _SAME_ITEMS:
            items: Any = list
            return items[element(given)]
        return element(given) if tree.name in _ONE_ITEM else _FILTERS.get(tree.name, Any)


def _stored(tree: nodes.Node) -> list[nodes.Name]:
    return [name for name in tree.find_all(nodes.Name) if name.ctx != "load"]


def _tests_definition(atom: object, name: str) -> bool:
    """Of a loop's item, which no formula has a term for."""
    key = getattr(atom, "key", None)
    return isinstance(key, str) and repr(name) in key and ("defined'" in key or "'default'" in key)
