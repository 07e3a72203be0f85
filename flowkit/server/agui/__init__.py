"""AG-UI 1.0. A thread is a conversation, seen as its customer sees it.

Of what a client sends, only its new messages and its `resume` are used. History and state come from the store.
"""
