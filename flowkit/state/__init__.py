"""Plain data: conversations, events, interrupts, errors, and the protocol that a store implements.

Nothing here does I/O or knows what a flow is, so every other layer may import it.
"""
