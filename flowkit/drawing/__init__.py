"""Draws flows. `charts` says what a picture shows, `mermaid` and `svg` write it, and `layout` places the boxes."""
