"""This private package has what the voice channels share.

A channel tells a `Call` what the caller does, and gets back commands such as `Say`. `output` makes those from events,
`playback` tracks how much the caller has heard, and `speakable` rewrites text to be read aloud.
"""
