"""Finds which of a field's options a message picks."""
