"""One turn of one conversation: commands in, events and a new snapshot out.

`entries` and `holds` have the ways in, `interpreter` walks the nodes, and `calls` and `handoffs` are the one path that every
tool call and every transfer takes. The engine does no I/O of its own. It checkpoints through a `Journal`.
"""
