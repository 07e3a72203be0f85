"""Work that no caller waits for: due conversations, deliveries, summaries, and the results of timed-out calls."""
