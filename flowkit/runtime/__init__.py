"""Runs the engine against a store. Each call locks a conversation with a lease, loads it, runs a turn and commits.

`runtime.py` is the public API, and `host.py` has what flowkit's upper layers need beyond that. A call becomes a job
(`jobs.py`), waits in its conversation's queue (`queue.py`), and then runs (`transaction.py`).
"""
