"""Turns the Jinja expressions in a flow into the formulas of `logic`."""

from collections.abc import Collection

from jinja2 import nodes

from flowkit.authoring.templates import Expression, Predicate, parse
from flowkit.testing.checks.logic import OPERATORS, Comparison, Defined, Formula, Opaque, Term, all_of, any_of, negate

DEFAULT_FILTERS = ("default", "d")
_OPPOSITE = {"ne": "eq", "notin": "in"}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "lteq": "gteq", "gteq": "lteq"}
_IDENTITIES = {"none": None, "true": True, "false": False}
_NOT_CONSTANT = object()


def tree_of(expression: Expression) -> nodes.Node:
    return next(parse(f"{{{{ {expression.source} }}}}").body[0].iter_child_nodes())


def condition_of(condition: Expression | Predicate) -> Formula:
    if isinstance(condition, Predicate):
        return Opaque(id(condition.function), condition.names | condition.optional)
    return formula_of(tree_of(condition), ())


def term_of(tree: nodes.Node | None) -> Term:
    """Return the term for a name and its attributes, or an empty tuple for any other expression."""
    match tree:
        case nodes.Name(name=name):
            return (name,)
        case nodes.Getattr(node=inner, attr=name) | nodes.Getitem(node=inner, arg=nodes.Const(value=str(name))):
            return (*term, name) if (term := term_of(inner)) else ()
    return ()


def formula_of(tree: nodes.Node, local: Collection[str]) -> Formula:
    """Return the formula for "this expression is true". `local` has the template's own names, which hide the flow's."""

    def term_in(part: nodes.Node | None) -> Term:
        return term if (term := term_of(part)) and term[0] not in local else ()

    match tree:
        case nodes.Const(value=value):
            return bool(value)
        case nodes.Not(node=inner):
            return negate(formula_of(inner, local))
        case nodes.And(left=left, right=right):
            return all_of(formula_of(left, local), formula_of(right, local))
        case nodes.Or(left=left, right=right):
            return any_of(formula_of(left, local), formula_of(right, local))
        case nodes.Test(node=inner, name="defined" | "undefined" as test) if term := term_in(inner):
            return Defined(term) if test == "defined" else negate(Defined(term))
        case nodes.Test(node=inner, name=test) if test in _IDENTITIES and (term := term_in(inner)):
            return Comparison(term, "is", _IDENTITIES[test])
        case nodes.Filter(node=inner, name=name, args=args) if name in DEFAULT_FILTERS and (term := term_in(inner)):
            if not args or not _constant(args[0]):
                return all_of(Defined(term), Comparison(term, "true"))
        case nodes.Compare(expr=left, ops=[nodes.Operand(op=op, expr=right)]):
            if op in _MIRRORED and _constant(left) is not _NOT_CONSTANT:
                left, op, right = right, _MIRRORED[op], left
            plain, constant = _OPPOSITE.get(op, op), _constant(right)
            is_known = constant is not _NOT_CONSTANT and plain in OPERATORS
            if is_known and (plain == "in") == isinstance(constant, tuple) and (term := term_in(left)):
                return Comparison(term, op, constant) if op == plain else negate(Comparison(term, plain, constant))
        case _ if term := term_in(tree):
            return Comparison(term, "true")
    used = [tree] if isinstance(tree, nodes.Name) else tree.find_all(nodes.Name)
    return Opaque(repr(tree), frozenset(name.name for name in used))


def _constant(tree: nodes.Node) -> object:
    match tree:
        case nodes.Const(value=value):
            return value
        case nodes.Neg(node=nodes.Const(value=int(number) | float(number))):
            return -number
        case nodes.List(items=items) | nodes.Tuple(items=items):
            values = tuple(map(_constant, items))
            return _NOT_CONSTANT if _NOT_CONSTANT in values else values
    return _NOT_CONSTANT
