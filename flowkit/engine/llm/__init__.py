"""What a language model or the agent's knowledge does with a message. A bot with neither needs none of this.

Start at `loop`, in which a model answers and calls tools outside any flow. `fallback` asks a model about a message that
the rules are unsure of, and `knowledge` answers questions from help pages.
"""
