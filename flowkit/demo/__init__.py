"""A small shop's support bot: refunds, order status and delivery rebooking, in English, Spanish, French and German.

It needs no key, model or network. Run it with `flowkit demo`, or use it as `--app flowkit.demo:agent`.
"""

from flowkit.demo.assistant import agent

__all__ = ["agent"]
