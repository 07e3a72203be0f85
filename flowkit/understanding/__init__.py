"""Turns what a customer wrote into commands, with no side effects.

`text` parses a message once. `readers`, `slots`, `routing` and `intents` find candidates in it, and decide nothing.
`propose` makes rival interpretations of the whole message from those, and `rank` takes the best, checks it, or asks
again. `understand` runs these steps, `recall` reads earlier messages again, and `llm` lets a model propose too.
"""
