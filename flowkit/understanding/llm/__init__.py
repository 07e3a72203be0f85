"""A model's opinion on what the readers could not explain.

`doubts` says whether to ask, `briefing` what to ask, and `opinions` and `grounding` how little of the answer to
believe. A model never gives a yes, and whatever would lose the customer's work is put to them first.
"""
