"""AG-UI 1.0. A thread is a conversation, seen as its customer sees it.

Of what a client sends, only its new messages and its `resume` are acted on. Its history and state only show which
question it had seen, and the real ones come from the store.
"""
