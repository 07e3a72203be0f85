"""The demo's bot with a back end that keeps no refunds, so that any number of customers can refund the same order."""

from dataclasses import replace

from flowkit import Agent, Flow, RecoverableToolError, ToolContext, demo
from flowkit.demo.flows import order_status, rebook, refund
from flowkit.demo.shop import STOCK, Order, Receipt


def find_order(order_id: str) -> Order:
    if order_id not in STOCK:
        raise RecoverableToolError("no such order", fields=["order_id"], say=f"I can't find order {order_id}.")
    return Order(id=order_id, item=STOCK[order_id][0], total=STOCK[order_id][1])


async def pay_refund(order: Order, ctx: ToolContext) -> Receipt:
    ctx.say("One moment while I send that.")
    return Receipt(id=f"RF-{ctx.idempotency_key[-6:].upper()}")


_TOOLS = {"order": find_order, "receipt": pay_refund}
_nodes = [
    replace(node, function=replace(node.tool, function=_TOOLS[name])) if name in _TOOLS else node
    for name, node in refund.nodes.items()
]
_refund = Flow(refund.name, *_nodes, description=refund.description, examples=refund.examples)
agent = Agent("shop", flows=[_refund, order_status, rebook], knowledge=demo.agent.knowledge)
