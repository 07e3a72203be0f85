"""Draws a bot's flows and agents as diagrams.

`charts` decides what a diagram shows, and `mermaid` and `svg` write it out. `layout` places the boxes for the desk.
"""
