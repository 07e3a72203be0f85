"""Handles whatever waits for a person: approvals, failures under review, unknown outcomes and holds.

`waiting` opens a flow's interrupt and parks its task, `verdicts` leaves the answer on the task, and the flow acts on it
when it next runs. A hold opens in `handoffs` and ends in `holds`. Start at the table in `turn.interrupts`.
"""
