"""Calls the author's tools, guards and hooks, and makes sure that no effect happens twice by accident.

Start at `journal.call_tool`, which every tool call goes through. `invocation` runs each attempt.
"""
