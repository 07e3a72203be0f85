"""One turn of one conversation: commands in, events and a new snapshot out.

`entries` and `holds` have the ways in, and `interpreter` walks the nodes. Every tool call goes through `calls`, and
every transfer through `handoffs`. The engine does no I/O of its own. It checkpoints through a `Journal`.
"""
