"""Runs one turn of one conversation. It knows no SQL and no HTTP, and reaches the store through a `TurnTransaction`.

Start at `entry.messages` for a customer's message, or at `flows.interpreter` for how a flow runs. Each package imports
only those after it in this order: entry, llm, flows, dialogue, interrupts, prompts, tools, runs, turn.
"""
