"""Builds what a model is shown, calls it, and streams its words to the customer.

Start at `request.request`, through which a turn makes every call to a model. `builder` puts a prompt together from the
`window` of recent history, and `summaries` shortens what falls out of that window.
"""
