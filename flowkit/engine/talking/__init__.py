"""What a turn does with a language model: its view of the past, its words, and the tools that it calls.

`loop` is free conversation, `calls` takes a model's tool calls down the path of any action, and `requests` is the one
way to a model. Nothing here may leave a customer without an answer when the model fails.
"""
