"""Transcripts are conversations written as text that people can read, edit and replay as tests.

`lines` defines the format, and `rendering` writes it from a log. `replay` plays it to a bot with scripted tools.
"""
