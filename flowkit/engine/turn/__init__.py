"""Holds what the whole engine shares during a turn: its state, events, reply, open question, interrupts and metrics.

Start at `state.TurnState`, and then read `outcomes`, which lists what can happen next to a flow.
"""
