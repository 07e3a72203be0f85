from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowkit.authoring.formatting import format_value
from flowkit.authoring.locales import languages, parse_locale
from flowkit.authoring.slots import Kind, Slot
from flowkit.understanding.readers.dates import find_dates
from flowkit.understanding.readers.datetimes import find_datetimes
from flowkit.understanding.readers.times import find_times, settle_time
from flowkit.understanding.text.message import Message

LOCALES = [parse_locale(tag) for tag in (*languages(), "en-GB", "es-MX")]
pytestmark = pytest.mark.parametrize("locale", LOCALES, ids=lambda x: x.tag)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)

ZONES = st.sampled_from([UTC, ZoneInfo("America/Chicago"), ZoneInfo("Europe/Berlin")])
NOWS = st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1), timezones=ZONES)
SLOTS = st.sampled_from([None, "past", "future"]).map(lambda tense: Slot("when", Kind.DATE, tense=tense))
FIGURES = ["0", "1", "07", "12", "24", "31", "99", "9999", "3rd", "6:15", "3/4", "31.12.9999", "-", ".", ",", "'"]


def vocabulary(locale):
    words = [*locale.table("saying")["months"], *locale.table("saying")["weekdays"]]
    for entry in locale.table("calendar")["words"].values():
        words += entry[:2] if isinstance(entry, list) else [phrases[0] for phrases in entry.values()]
    return words


def values(find, text, locale, now, slot):
    return [found.values for found in find(Message(text, locale, now), slot)]


@seeded
@given(data=st.data(), now=NOWS, slot=SLOTS)
def test_any_text_gives_candidates_in_order_that_do_not_overlap(locale, data, now, slot):
    pieces = st.sampled_from(vocabulary(locale)) | st.sampled_from(FIGURES) | st.text(max_size=3)
    message = Message(data.draw(st.lists(pieces, max_size=12).map(" ".join) | st.text()), locale, now)
    for find in (find_dates, find_times, find_datetimes):
        spans = [(found.start, found.end) for found in find(message, slot)]
        assert all(0 <= start < end <= len(message.text) for start, end in spans)
        assert all(left[1] <= right[0] for left, right in pairwise(spans))
    assert settle_time(message, [now.time()]) in (None, now.time())


@seeded
@given(now=NOWS, slot=SLOTS, day=st.dates() | st.integers(-400, 400))
def test_a_date_that_the_bot_says_is_read_back(locale, now, slot, day):
    day = day if isinstance(day, date) else now.date() + timedelta(day)
    assert values(find_dates, format_value(day, locale, now), locale, now, slot) == [(day,)]


@seeded
@given(now=NOWS, moment=st.times(), exact=st.booleans())
def test_a_time_that_the_bot_says_is_read_back(locale, now, moment, exact):
    moment = moment.replace(second=moment.second if exact else 0, microsecond=0)
    assert values(find_times, format_value(moment, locale, now), locale, now, None) == [(moment,)]


@seeded
@given(now=NOWS, slot=SLOTS, minutes=st.integers(-(10**6), 10**6))
def test_a_datetime_that_the_bot_says_is_read_back(locale, now, slot, minutes):
    moment = now.astimezone(UTC).replace(second=0, microsecond=0) + timedelta(minutes=minutes)
    said = format_value(moment, locale, now)
    assert values(find_datetimes, said, locale, now, slot) == [(moment.astimezone(now.tzinfo),)]
