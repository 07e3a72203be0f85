"""The demo is a small shop's support bot. It refunds, tracks and rebooks orders in four languages.

It needs no key, model or network. Run it with `flowkit demo`, or use it as `--app flowkit.demo:agent`.
"""

from flowkit.demo.flows import agent

__all__ = ["agent"]
