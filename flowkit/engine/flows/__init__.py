"""Runs flows. Each node returns an outcome, and the interpreter carries it out.

Start at `interpreter`, and then read `nodes` for what each kind of node does.
"""
