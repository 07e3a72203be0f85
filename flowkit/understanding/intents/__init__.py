"""Finds what a customer may say whatever the flow: yes, no, cancel, a request for a person, and the like."""
