"""Sends single requests to a language model, with a deadline, one retry and a tracing span.

`requests` has the data types. Only `adapter` imports pydantic-ai, and it is loaded when a runtime opens with a model.
"""
