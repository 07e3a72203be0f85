"""Every conversation in `cases/` goes as a sensible customer would want."""

import pytest

from tests.corpus.expectations import CHECKING_PHRASES
from tests.corpus.notation import read_cases
from tests.corpus.playing import Player, built_in_phrases, phrases_named

CASES = read_cases()


@pytest.fixture(scope="module")
def player():
    with Player(CASES) as player:
        yield player


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_conversation_goes_as_labelled(player, case):
    result = player.play(case)
    if result.faults:
        pytest.fail(f"{case.name}\n{result}", pytrace=False)


def test_every_phrase_that_the_corpus_names_exists():
    assert {*CHECKING_PHRASES, *phrases_named(CASES)} - built_in_phrases("en").keys() == set()
