"""One request to a language model, with its deadline, its one retry and its span.

`requests` has the plain data that the rest of flowkit uses. Only `library` and `storage` know pydantic-ai, and they are
imported when a runtime opens with a model.
"""
