"""The plain data that all layers share: conversations, events, interrupts, errors and the store protocol.

Nothing here does I/O or knows what a flow is, so every other layer may import it.
"""
