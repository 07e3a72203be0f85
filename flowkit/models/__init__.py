"""Sends single requests to a language model, with a deadline, one retry and a tracing span.

`requests` has the plain data types that the rest of flowkit uses. Only `adapter` and `retention` import pydantic-ai,
and they are loaded when a runtime opens with a model.
"""
