"""The static checks behind `flowkit check`, which find mistakes in a bot without running its tools. None is public.

Start at `bot.py`, which runs the checks. They reason with `graph`, `logic`, `uses` and `introspection`. A finding
is an error only if it is proved. One that depends on what a tool or a predicate does is at most a warning.
"""
