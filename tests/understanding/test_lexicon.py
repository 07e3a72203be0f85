from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowkit.authoring.locales import languages, parse_locale
from flowkit.understanding.intents import consent, cues, requests
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.tokens import words_of

EN = parse_locale("en")
TABLES = (
    "spelling questions consent boolean person requests cancelling correcting switching declining topics asking stems"
    " routing meaning"
)
CUES = [cues.is_question, cues.is_correction, cues.wants_switch, cues.declines]
PIECES = ["yes", "no", "not", "n't", "'s", "?", ",", " ", "👍", "1", "agent", "cancel", "what", "sí", "\ud800"]
seeded = settings(derandomize=True, deadline=None, database=None)


def message(text, language="en"):
    return Message(text, parse_locale(language), datetime(2026, 3, 2, tzinfo=UTC))


def test_contractions_are_opened_and_slips_put_right():
    assert " ".join(words_of("Yesss, I cant confrim; it’s 2.50", "en")) == "yes , i can not confirm ; it is 2 50"


def test_the_longest_phrase_wins_but_never_crosses_a_mark():
    assert [phrase.tag for phrase in message("no problem").scan("consent")] == ["okay"]
    assert [phrase.tag for phrase in message("no, problem").scan("consent")] == ["no", "mark", "unknown"]


@pytest.mark.parametrize("language", languages())
@pytest.mark.parametrize("table", TABLES.split())
def test_every_language_has_every_list(language, table):
    assert parse_locale(language).table(table).keys() == EN.table(table).keys()


@seeded
@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(languages()))
def test_any_text_gets_an_answer(text, language):
    read = message(text, language)
    assert {consent.read_consent(read), consent.read_boolean(read)} <= {True, False, None}
    assert requests.read_request(read) in {None, *requests.Request}
    assert {cue(read) for cue in CUES} <= {True, False}


@seeded
@given(st.sampled_from(["yes", "ok,", "that's right."]), st.from_regex(r"[0-9]{1,4}|zq[a-z]{1,8}", fullmatch=True))
def test_a_yes_with_anything_unexplained_is_never_consent(yes, extra):
    assert consent.read_consent(message(f"{yes} {extra}")) is not True
