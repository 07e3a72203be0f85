"""Holds the parts of the date and time readers.

`tokens` gives each word of a message its roles, from the language's lists. `date_forms` and `time_forms` say which runs
of roles make a date or a time, and `grammar` finds them. `days` works out which days a date stands for, and
`zones` finds another time zone.
"""
