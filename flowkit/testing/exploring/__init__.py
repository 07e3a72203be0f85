"""Tests a bot with random simulated customers, while its tools return made-up results or fail.

A customer is a list of moves, each of which is valid in any state of the conversation. So a list that finds a defect
can be shrunk, move by move, to a short one that still finds it.
"""
