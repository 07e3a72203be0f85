import pytest

from flowkit.authoring.locales import parse_locale
from flowkit.knowledge.library import Library

EN = parse_locale("en")
PAGES = {
    "returns.md": """# Returns
You can return most items within 30 days.
## Sale items
Anything reduced can be returned for store credit.
## Damaged goods
Send us a photo and we replace them. The form is at https://example.com/claims/wizard
""",
    "shipping.md": """# Shipping
## Times
Shipping takes three days. Bad weather can cause delays. Couriers are insured.
## Costs
Standard shipping is £3.95 for any order, whatever its size and weight.
## Abroad
We ship to Canada and France.
""",
    "faq.txt": """Q: Do gift cards expire?
A: They are valid for two years.
Q: How can I pay?
A: With Visa or PayPal, in your own name.
Q: Is there a free trial?
A: Yes, of two weeks.
""",
}


def library_of(folder, pages):
    for name, text in pages.items():
        (folder / name).write_text(text, encoding="utf-8")
    return Library(folder)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return library_of(tmp_path_factory.mktemp("help"), PAGES)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("how long do I have to return something?", "30 days"),
        ("can I return sale items?", "store credit"),
        ("my goods are broken", "photo"),
        ("are you shipping to Candaa?", "Canada"),
        ("how much is shipping?", "£3.95"),
        ("do you take paypal", "Visa"),
        ("My aunt gave me a gift card for my birthday, ages ago. Does it expire?", "two years"),
    ],
)
def test_a_question_that_a_page_answers_is_quoted_its_answer(library, question, answer):
    assert answer in library.search(question, EN, sure=True)[0].text


@pytest.mark.parametrize(
    "question",
    [
        "what's the weather like?",
        "what's your name?",
        "are you free?",
        "what is the capital of France?",
        "do you ship furniture?",
        "is weather insured?",
        "I rented a tuxedo. Can I return it?",
        "how many days?",
    ],
)
def test_a_chance_likeness_is_shown_to_a_model_but_never_quoted(library, question):
    assert library.search(question, EN, sure=False)
    assert library.search(question, EN, sure=True) == []


@pytest.mark.parametrize("sure", [True, False])
@pytest.mark.parametrize("message", ["", "?!", "hello, how are you?", "tell me a joke", "wizard", "👍", "\0\ud800"])
def test_a_message_that_shares_nothing_finds_nothing(library, message, sure):
    assert library.search(message, EN, sure=sure) == []


def test_at_most_three_passages_are_found_and_the_best_is_first(library):
    found = library.search("shipping sale returns to Canada or France", EN, sure=False)
    assert len(found) == 3
    assert found[0].source == "Shipping, Abroad"


def test_a_word_counts_for_more_in_a_heading(tmp_path):
    library = library_of(tmp_path, {"a.md": "# A\n## Boots\nA warranty.\n## Warranty\nIt lasts for two whole winters."})
    assert [passage.source for passage in library.search("warranty", EN, sure=False)] == ["A, Warranty", "A, Boots"]


@pytest.mark.parametrize(
    ("question", "source"),
    [("is there wifi?", "A, Wi-Fi"), ("wi-fi?", "A, Wi-Fi"), ("when is check-in", "A, Check-in")],
)
def test_a_word_is_found_with_or_without_its_hyphen(tmp_path, question, source):
    library = library_of(tmp_path, {"a.md": "## Wi-Fi\nIt is free.\n## Check-in\nFrom three."})
    assert [passage.source for passage in library.search(question, EN, sure=True)] == [source]


def test_a_page_that_is_there_twice_is_found_once(tmp_path):
    library = library_of(tmp_path, dict.fromkeys(["a.md", "b.md"], PAGES["shipping.md"]))
    assert len(library.search("Canada", EN, sure=False)) == 1


def test_a_question_is_found_at_the_end_of_a_very_long_message(library):
    message = "Let me tell you about my garden. " * 960 + "Do gift cards expire?"
    assert "two years" in library.search(message, EN, sure=True)[0].text


@pytest.mark.parametrize(
    ("language", "page", "question", "small_talk"),
    [
        ("es", "## Devoluciones\nTienes 30 días, llueva o haga sol.", "¿puedo devolver algo?", "¿hay sol?"),
        ("fr", "## Retours\nSous 30 jours, même sous la pluie.", "puis-je le renvoyer ?", "et la pluie ?"),
        ("de", "## Rückgabe\n30 Tage, bei jedem Wetter.", "kann ich das zurückschicken?", "wie ist das Wetter?"),
    ],
)
def test_pages_are_read_in_the_language_of_each_search(tmp_path, language, page, question, small_talk):
    library, locale = library_of(tmp_path, {"page.md": page}), parse_locale(language)
    assert library.search(question, EN, sure=True) == []
    assert "30" in library.search(question, locale, sure=True)[0].text
    assert library.search(small_talk, locale, sure=True) == []


def test_a_page_in_the_customers_language_takes_the_place_of_its_original(tmp_path):
    (tmp_path / "help.md").write_text("## Warranty\nThe warranty lasts two years.")
    (tmp_path / "help.es.md").write_text("## Warranty\nLa garantía dura dos años.", encoding="utf-8")
    found = {tag: Library(tmp_path).search("warranty", parse_locale(tag), sure=False) for tag in ("en", "es", "fr")}
    assert {tag: [passage.text[:3] for passage in passages] for tag, passages in found.items()} == {
        "en": ["The"],
        "es": ["La "],
        "fr": ["The"],
    }
