"""A language model as one more proposer, for what the rules could not explain.

`doubts` says whether to ask it, `briefing` what to ask, and `opinions` and `grounding` how little of its answer to
believe. A model never gives a yes, and whatever would lose the customer's work is put to them first.
"""
