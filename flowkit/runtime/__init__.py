"""Runs the engine against a store. For each call, it takes the conversation's lease, loads it, runs a turn and commits.

`runtime` is the public API, and `host` is what flowkit's upper layers also use. A call becomes one of the `jobs`,
waits in its conversation's `queue`, and runs as a `transaction`.
"""
