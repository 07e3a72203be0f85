"""Makes rival interpretations of a whole message.

Each proposer looks for one kind of meaning, and says how good its evidence is. None of them decides: that is `rank`'s
job. `understand` lists them in the order in which they are tried.
"""
