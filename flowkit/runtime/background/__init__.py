"""Work that runs in the background: due conversations, deliveries, summaries, and the results of timed-out calls."""
