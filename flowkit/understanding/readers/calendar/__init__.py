"""What the date and time readers are made of.

`tokens` gives each word of a message its roles, from the language's lists. `date_forms` and `time_forms` say which
runs of roles make a date or a time, and `grammar` finds them. `days` and `clocks` work out what those stand for.
`zones` finds another time zone, and `second_opinion` asks dateparser about a date that no form fits.
"""
