"""This package serves AG-UI 1.0. A thread is a conversation, shown as its customer sees it.

Only a client's new messages and its `resume` entries are acted on. Its history and state only show which question it
had seen, as the real ones come from the store.
"""
