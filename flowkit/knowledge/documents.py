"""Cuts a page into passages that can be quoted on their own."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from flowkit.authoring.hooks import Passage
from flowkit.knowledge.markup import Block, Kind, read_blocks, split_page
from flowkit.knowledge.structure import ANSWER_LABEL, END, LONGEST_LEAD, infer_structure, is_question

_LONGEST = 700
_LONGEST_NAME = 120
# Three characters before the full stop tell most sentence ends from "e.g." and "Dr.".
_SENTENCE_GAP = re.compile(r"""(?:(?<=[^\s.]{3}\.)|(?<=\d\d\.)|(?<=[!?…])|(?<=[.!?]["”»)])) (?![a-zà-ÿ])""")


class Excerpt(NamedTuple):
    """A passage, with the parts of it that are indexed."""

    passage: Passage
    body: str
    """The passage's text without the question that it answers."""
    subject: str
    """The question that the passage answers, or else its nearest heading. Only a page's first may use the title."""
    context: str
    """The title and the headings above the subject."""


@dataclass(slots=True)
class _Section:
    headings: list[str]
    question: str = ""
    blocks: list[Block] = field(default_factory=list)


def split_document(path: Path, text: str) -> list[Excerpt]:
    title, body = split_page(path, text)
    blocks = list(infer_structure(list(read_blocks(body))))
    title = _short(title or _top_heading(blocks) or _title_from_path(path))
    excerpts: list[Excerpt] = []
    for section in _sections(blocks):
        names = [title, *(heading for heading in section.headings if heading.casefold() != title.casefold())]
        source = f"{title}, {names[-1]}" if len(names) > 1 else title
        *context, subject = [*names, section.question] if section.question else names
        lead = f"{section.question}\n" if section.question else ""
        room = _LONGEST - len(lead)
        parts = [part for run in _runs(section.blocks) for part in _fit(run, room)]
        # Paragraphs belong together only where a heading or a question shows that they are about one thing.
        for quote in _pack(parts, "\n\n", room) if context else parts:
            about = subject if context or not excerpts else ""
            excerpts.append(Excerpt(Passage(lead + quote, source), quote, about, "\n".join(context) or title))
    return excerpts


def _top_heading(blocks: list[Block]) -> str:
    """Return the first level-1 heading, or else a heading that opens the page and outranks all the others."""
    headings = [block for block in blocks if block.kind is Kind.HEADING]
    top = [block for block in headings if block.level == 1]
    if not top and headings and headings[0] is blocks[0] and all(h.level > headings[0].level for h in headings[1:]):
        top = headings
    return top[0].lines[0] if top else ""


def _title_from_path(path: Path) -> str:
    name = path.absolute().parent.name if path.stem.lower() in ("index", "readme") else path.stem
    # The number in "01-returns" only puts files in order. A name that is not UTF-8 could not be stored.
    name = re.sub(r"^(?:0\d+|\d+(?=[_.]))[-_. ]+", "", name.encode(errors="ignore").decode())
    name = " ".join(re.sub(r"[-_]", " ", name).split()) or path.suffix[1:]
    return "FAQ" if name == "faq" else name[0].upper() + name[1:]


def _short(name: str) -> str:
    return (
        name if len(name) <= _LONGEST_NAME else textwrap.wrap(name, _LONGEST_NAME - 1, max_lines=1, placeholder="…")[0]
    )


def _sections(blocks: list[Block]) -> list[_Section]:
    sections = [_Section([])]
    above: list[Block] = []
    for block, following in pairwise([*blocks, END]):
        if block.kind is Kind.HEADING:
            above = [*(heading for heading in above if heading.level < block.level), block]
            sections.append(_Section([_short(heading.lines[0]) for heading in above]))
        elif not _asks(block):
            sections[-1].blocks.append(block)
        elif len(block.lines[0]) <= LONGEST_LEAD and following.kind is not Kind.HEADING and not _asks(following):
            sections.append(_Section(sections[-1].headings, question=block.lines[0]))
        # A question that is too long to repeat is plain text. One with no answer is dropped, unless it says more.
        elif len(block.lines[0]) > LONGEST_LEAD or _SENTENCE_GAP.search(block.lines[0]):
            sections.append(_Section(sections[-1].headings, blocks=[block]))
    return sections


def _asks(block: Block) -> bool:
    return block.kind is Kind.PARAGRAPH and is_question(block.lines[0])


def _runs(blocks: list[Block]) -> list[list[Block]]:
    """Group each paragraph with the list, table or answer that it introduces."""
    runs: list[list[Block]] = []
    for block in blocks:
        if runs and len(runs[-1]) == 1 and _introduces(runs[-1][0], block):
            runs[-1].append(block)
        else:
            runs.append([block])
    return runs


def _introduces(first: Block, second: Block) -> bool:
    return first.kind is Kind.PARAGRAPH and (
        second.kind is Kind.ROWS or first.lines[-1].endswith(":") or bool(ANSWER_LABEL.match(second.lines[0]))
    )


def _fit(run: list[Block], room: int) -> list[str]:
    if len(whole := "\n".join(line for block in run for line in block.lines)) <= room:
        return [whole]
    if len(run) == 1:
        return _cut(run[0].lines, room)
    *earlier, last = run[0].lines
    *opening, lead = _SENTENCE_GAP.split(last)
    if len(lead) > LONGEST_LEAD:
        return _cut([*run[0].lines, *run[1].lines], room)
    before = _cut([*earlier, " ".join(opening)], room)
    return [*before, *(f"{lead}\n{part}" for part in _cut(run[1].lines, room - len(lead) - 1))]


def _cut(lines: list[str], room: int) -> list[str]:
    """Cut text to fit `room`: at line ends if that is enough, or else at sentence ends, or else between words."""
    pieces = []
    for line in filter(None, lines):
        sentences = [line] if len(line) <= room else _SENTENCE_GAP.split(line)
        fitting = (part for s in sentences for part in textwrap.wrap(s, room, break_on_hyphens=False))
        pieces += _pack(fitting, " ", room)
    return _pack(pieces, "\n", room)


def _pack(pieces: Iterable[str], gap: str, room: int) -> list[str]:
    packed: list[str] = []
    for piece in pieces:
        if packed and len(packed[-1]) + len(gap) + len(piece) <= room:
            packed[-1] += gap + piece
        else:
            packed.append(piece)
    return packed
