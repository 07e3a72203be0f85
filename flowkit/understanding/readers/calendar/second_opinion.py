"""Asks dateparser about a short answer that has a year in it, but is in no form that the grammar knows.

That covers digits alone ("15 03 2026", "19850609") and a month in another language. dateparser is quick to see a date
where there is none, so what it finds is always checked with the customer.
"""

import re

from flowkit.authoring.formatting import conventions
from flowkit.authoring.locales import languages
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.text.message import Message

_YEAR = r"(?:19|20)\d\d"
_LIKE_A_DATE = re.compile(
    rf"""
    (?<![\w+/-])
    (?: \d{{4}}{_YEAR} | {_YEAR}\d{{4}} | {_YEAR}\ \d\d?\ \d\d? | \d\d?[ .,]+\d\d?[ .,]+{_YEAR}
      | \d\d?[ .,]+ (?:[^\W\d]{{2,10}}[ .,]+){{1,3}} {_YEAR}
      | [^\W\d]{{3,10}}\.?\ \d\d?,?\ {_YEAR}
    ) (?![\w/-])
    """,
    re.VERBOSE,
)
_LONGEST_ANSWER = 60
_LANGUAGES = ("it", "pt", "nl")
"""These are tried after the bot's own."""
_COMPACT = {"DMY": "%d%m%Y", "MDY": "%m%d%Y"}


def second_opinion(message: Message) -> list[Candidate]:
    if len(message.text) > _LONGEST_ANSWER or not (match := _LIKE_A_DATE.search(message.text)):
        return []
    if not message.is_all(*match.span()):
        return []
    import dateparser

    order = conventions(message.locale)["date_order"] or "DMY"
    moment = dateparser.parse(
        match[0],
        date_formats=["%Y %m %d", "%Y%m%d" if re.match(_YEAR + "[01]", match[0]) else _COMPACT[order], _COMPACT[order]],
        languages=list(dict.fromkeys([message.language, *languages(), *_LANGUAGES])),
        settings={"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["custom-formats", "absolute-time"]},
    )
    return [Candidate(*match.span(), (moment.date(),), marked=False, doubt=match[0])] if moment else []
