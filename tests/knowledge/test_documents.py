import codecs
import os

import pytest

from flowkit.authoring.hooks import Passage
from flowkit.knowledge.library import Library
from flowkit.state.errors import FlowError

PAGE = "# Café\n\nOpen every day of the week, from early in the\nmorning until late.\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="page.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(Library(tmp_path).passages)

    return read


def texts(passages):
    return [passage.text for passage in passages]


def test_pages_are_found_at_any_depth_in_a_stable_order_and_hidden_ones_are_not(read):
    for name in ["b.TXT", "sub/c.Markdown", ".draft.md", ".git/d.md", "e.pdf"]:
        read(f"In {name}.", name)
    assert texts(read("In a.md.", "a.md")) == ["In a.md.", "In b.TXT.", "In sub/c.Markdown."]


def test_links_are_followed_but_never_in_a_loop_or_upwards(tmp_path):
    folder, shared = tmp_path / "help", tmp_path / "shared"
    for place, text in [(folder, "Inside."), (shared, "Linked."), (tmp_path, "Private.")]:
        place.mkdir(exist_ok=True)
        (place / "page.md").write_text(text)
    for name, target in {"again": ".", "up": "..", "self.md": "self.md", "twin.md": "page.md", "more": shared}.items():
        (folder / name).symlink_to(target)
    assert texts(Library(folder).passages) == ["Inside.", "Linked."]


def test_a_link_to_a_missing_page_is_refused(tmp_path):
    (tmp_path / "gone.md").symlink_to("nowhere.md")
    with pytest.raises(FlowError, match=r"gone\.md.*cannot be read"):
        Library(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        PAGE.encode(),
        PAGE.encode("utf-8-sig"),
        PAGE.replace("é", "e\u0301").encode(),
        codecs.BOM_UTF16_LE + PAGE.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + PAGE.encode("utf-16-be"),
        f"---\nid: 1\n---\n{PAGE}".replace("\n", "\r\n").encode(),
        f"---\nid: 1\n---\n{PAGE}".replace("\n", "\r").encode(),
    ],
)
def test_a_page_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == [Passage("Open every day of the week, from early in the morning until late.", "Café")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PAGE.encode("cp1252"), "not UTF-8.*Save it as UTF-8"),
        ("Plain".encode("utf-16-le"), "binary"),
        ("\x1b[32mGreen", "control codes"),
        (b"PK\x03\x04", "binary"),
        ("Text.\n<!-- a note", "comment on line 2 is never closed"),
        ("---\nowner: Sam\nText.", "front matter is never closed"),
    ],
)
def test_a_page_that_cannot_be_read_is_refused_by_name(read, content, cause):
    with pytest.raises(FlowError, match=rf"page\.md.*{cause}"):
        read(content)


def test_a_folder_with_nothing_to_quote_is_refused(read, tmp_path):
    with pytest.raises(FlowError, match="no such folder"):
        Library(tmp_path / "missing")
    with pytest.raises(FlowError, match="no text to answer from"):
        read("# Only a title\n<!-- and a note -->\n")


@pytest.mark.parametrize(
    ("count", "size", "limit"),
    [(1, 1_000_001, r"0\.md.*larger than 1 MB"), (6, 900_000, "more than 5 MB"), (2_001, 1, "more than 2,000 pages")],
)
def test_a_folder_over_a_limit_is_refused_before_any_page_is_read(tmp_path, count, size, limit):
    for number in range(count):
        (path := tmp_path / f"{number}.md").touch()
        os.truncate(path, size)
    with pytest.raises(FlowError, match=limit):
        Library(tmp_path)


def test_a_folder_full_of_other_files_is_not_walked_to_its_end(read, monkeypatch):
    monkeypatch.setattr("flowkit.knowledge.files._MOST_ENTRIES", 2)
    read("Text.")
    read("", "a.png")
    with pytest.raises(FlowError, match="more than 2 files and folders"):
        read("", "b.png")


@pytest.mark.parametrize(
    "page",
    [
        "---\nowner: secret\n---\nOne two.",
        "\n+++\nowner = 'secret'\n+++\nOne two.",
        "One\n<!-- secret -->\ntwo.",
        "One <!-- secret\n\n# secret\n--> two.",
        "One ~~secret~~ <del>secret</del> two.<script>secret</script>",
        "- [secret](#secret)\n\nOne ![secret](secret.png) two.",
    ],
)
def test_what_a_reader_of_the_page_would_not_take_for_its_text_is_never_quoted(read, page):
    assert read(page) == [Passage("One two.", "Page")]


@pytest.mark.parametrize(
    ("name", "page", "source"),
    [
        ("a.md", '---\ntitle: "Returns: a guide" # draft\n---\nText.', "Returns: a guide"),
        ("a.md", "---\ntitle: >-\n  Our\n  returns\n---\nText.", "Our returns"),
        ("a.md", "---\ntitle: Returns\n---\n# RETURNS\nText.", "Returns"),
        ("a.md", "# Returns\n## Clothes\n### *Sale* items {#sale}\nText.", "Returns, Sale items"),
        ("a.md", "Returns\n===\nSale items\n---\nText.", "Returns, Sale items"),
        ("a.md", "# Returns\n**Sale items**\nText.", "Returns, Sale items"),
        ("a.txt", "Returns\n\nSale items\n\nText.", "Returns, Sale items"),
        ("deep/01-gift_cards.md", "Text.", "Gift cards"),
        ("shipping/index.md", "## Costs\nText.\n## Times", "Shipping, Costs"),
    ],
)
def test_the_source_is_the_title_and_the_heading(read, name, page, source):
    assert read(page, name) == [Passage("Text.", source)]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("**Free** for _all_ &amp; <b>more</b>, 2 * 3 in my_file.", "Free for all & more, 2 * 3 in my_file."),
        ("See [the terms][1].\n\n[1]: https://example.com/a_b", "See the terms (https://example.com/a_b)."),
        ('<p>See <a href="https://example.com">this</a>.</p>', "See this (https://example.com)."),
        ("Write to <help@example.com> with <a number>.", "Write to help@example.com with <a number>."),
        ("Pick size <S> or larger.", "Pick size <S> or larger."),
        ("> [!NOTE]\n> Keep the receipt.", "Keep the receipt."),
        ("Type this:\n```\n# <b>not a heading\n```", "Type this:\n# <b>not a heading"),
        ("12 Mill Lane\nLeeds", "12 Mill Lane\nLeeds"),
        ("---\nBetween two rules.\n\n---", "Between two rules."),
        ("To return it:\n\n1. Pack it\n   * well\n1. Post it", "To return it:\n1. Pack it\n  - well\n2. Post it"),
        ("Our rates.\n\n| Zone | Cost |\n|-|-|\n| UK | £3 |", "Our rates.\nZone: UK; Cost: £3"),
    ],
)
def test_a_passage_is_plain_text(read, page, text):
    assert texts(read(page)) == [text]


def test_paragraphs_are_quoted_together_only_under_a_heading(read):
    page = "# Shop\n\nDogs are welcome\n\nParking is free.\n\n## Hours\n\nNine to five.\n\nNot on Sunday."
    assert texts(read(page)) == ["Dogs are welcome", "Parking is free.", "Nine to five.\n\nNot on Sunday."]


@pytest.mark.parametrize("gap", ["\n", "\n\n", " "])
def test_a_labelled_question_stays_with_its_answer(read, gap):
    page = f"Q: Is it free?{gap}A: Yes.\nQ: Is it fast?{gap}A: No."
    assert texts(read(page)) == ["Q: Is it free?\nA: Yes.", "Q: Is it fast?\nA: No."]


def test_a_question_line_stays_with_its_answer_and_is_not_quoted_without_one(read):
    page = "**Is it free?**\nYes.\nIs it fast?\n\nNo.\n\nAnything else?"
    assert texts(read(page)) == ["Is it free?\nYes.", "Is it fast?\nNo."]


def test_a_long_paragraph_is_cut_at_sentence_ends_and_nothing_is_lost(read):
    page = " ".join(f"Rule {number} is set by Dr. Lee, e.g. Mondays are closed." for number in range(60))
    parts = texts(read(page))
    assert " ".join(parts) == page
    assert all(len(part) <= 700 and part.endswith("closed.") for part in parts)


def test_text_with_no_sentence_ends_is_still_cut_to_size(read):
    assert [len(part) for part in texts(read("x" * 1500))] == [700, 700, 100]


def test_every_part_of_a_long_list_says_what_the_list_is(read):
    items = [f"- the item with number {number}" for number in range(60)]
    parts = texts(read("We cannot take back:\n" + "\n".join(items)))
    assert all(len(part) <= 700 and part.startswith("We cannot take back:\n") for part in parts)
    assert [line for part in parts for line in part.split("\n")[1:]] == items
