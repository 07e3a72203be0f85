"""Works out whether a flow is certain to show a date in a confirm before anything depends on it."""

from flowkit.authoring.flow import Flow
from flowkit.authoring.locales import Locale
from flowkit.authoring.nodes import END, Action, Call, Collect, Confirm, Decide, Exit, Node, Reply


def confirms_date(flow: Flow, start: str, field: str, locale: Locale) -> bool:
    """Return True if every path from `start` that makes use of the field reaches a confirm that prints it.

    No effect or handoff may come first, and no branch on the field or on anything that was derived from it.
    """
    derived, shown = _derived_from(flow, field), False
    ahead = [(start, flow.returns is not None)]  # The flag is True if ending the flow would use the date unconfirmed.
    seen = set(ahead)
    while ahead:
        name, used = ahead.pop()
        node = flow.nodes[name]
        if isinstance(node, Confirm) and node.template.prints_date(field, locale):
            shown = True
            continue
        uses = not isinstance(node, Collect) and not derived.isdisjoint(node.needs())
        if not _is_harmless(node) or (uses and _branches(node)):
            return False
        for target in (flow.after(node), *_branches(node)):
            if isinstance(target, Exit):
                if target is not END or used or uses:
                    return False
            elif (step := (target, used or uses)) not in seen:
                seen.add(step)
                ahead.append(step)
    return shown


def _derived_from(flow: Flow, field: str) -> set[str]:
    derived, size = {field}, 0
    while size < len(derived):
        size = len(derived)
        for node in flow.nodes.values():
            if isinstance(node, Collect):
                derived |= {name for name, (items, _) in node.offers.items() if derived & items.names}
            elif derived & node.needs():
                derived.update(node.sets())
    return derived


def _is_harmless(node: Node) -> bool:
    """Return True if the node has no effect and is no handoff. After any effect, no answer can be corrected."""
    if isinstance(node, Call):
        return all(map(_is_harmless, node.flow.nodes.values()))
    return node.tool.read_only if isinstance(node, Action) else isinstance(node, Collect | Confirm | Decide | Reply)


def _branches(node: Node) -> list[str]:
    """Return where else the node may lead, leaving out a failure or a refusal that only stops the flow."""
    targets = [target for _, target in node.branches()]
    if isinstance(node, Decide):
        return targets
    if isinstance(node, Confirm):
        return [target for target in targets if target is not END]
    return [target for target in targets if not isinstance(target, Exit)]
