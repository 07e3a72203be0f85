"""The ways into a turn: a message, a channel's arrival, a call, an answer from staff, a start, or overdue work.

Start at `messages.handle_message`, which masks, screens and records a customer's message. It then calls
`dispatch.dispatch_message`, which decides whether a model, the agent's knowledge or the flows deal with it.
"""
