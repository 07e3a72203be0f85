import pytest

from flowkit.understanding.text.stems import stem


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("en", "ship ships shipping shipped"),
        ("en", "deliver delivery deliveries delivered"),
        ("en", "activate activated activating activation"),
        ("en", "verify verified verifies"),
        ("en", "box boxes"),
        ("es", "cancelar cancelado cancelacion cancelarlo cancelen"),
        ("fr", "annuler annule annulees annulez annulation"),
        ("de", "bestellen bestellung bestellungen bestellt bestellte"),
        ("de", "liefern lieferung liefere"),
        ("de", "stornieren stornierung storniert"),
    ],
)
def test_the_forms_of_a_word_have_one_stem(language, forms):
    assert len({stem(word, language) for word in forms.split()}) == 1


@pytest.mark.parametrize("word", ["bed", "bus", "king", "w222s"])
def test_short_words_and_codes_stay_whole(word):
    assert stem(word, "en") == word
