"""What a host calls. For each call the runtime takes the conversation's lease, loads it, runs a turn and commits.

`runtime` is the public face, `lanes` and `jobs` give each conversation one turn at a time, and `tenure` is the
commit protocol.
"""
