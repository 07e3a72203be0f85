"""Reads and changes a stored run without running any node.

Start at `history`, which moves a run forward and back. `values` loads its values for templates and tools.
"""
