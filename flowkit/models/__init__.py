"""One request to a language model, with its deadline, its one retry and its span.

`requests` has the plain data that the rest of flowkit uses. Only `library` knows pydantic-ai, and it is imported when
a runtime opens with a model.
"""
