"""Finds the structure that a writer showed without marking it: headings, questions and wrapped lines."""

import re
from collections.abc import Iterator
from itertools import pairwise

from flowkit.knowledge.markup import Block, Kind

# The end of a page closes a section, as a heading does.
END = Block(Kind.HEADING, [""])
# A question, or the line before a list, is repeated with every part of what follows it, so it must be short.
LONGEST_LEAD = 200

_LONGEST_HEADING = 60
# Nobody wraps text as narrowly as this, so a shorter line was ended on purpose, as in an address.
_NARROWEST_WRAP = 40
_BELOW_ALL_HEADINGS = 7

_QUESTION_LABEL = re.compile(r"(?:[QPF]\d*|Question|Pregunta|Frage) ?:|Q\d*[.)] ", re.IGNORECASE)
ANSWER_LABEL = re.compile(r"(?:[AR]\d*|Answer|Respuesta|Réponse|Antwort) ?:", re.IGNORECASE)
_LABEL = re.compile(r"[^\W\d_][^:.]{0,20}: ")
_BEFORE_ANSWER = re.compile(rf"(?<=[?.]) (?={ANSWER_LABEL.pattern})")


def infer_structure(blocks: list[Block]) -> Iterator[Block]:
    """Yield the same text, with every heading marked as one and every question in a paragraph of its own."""
    unmarked = all(block.kind is not Kind.HEADING for block in blocks)
    for block, following in pairwise([*blocks, END]):
        lines = block.lines
        if block.kind is Kind.HEADING:
            yield block._replace(lines=[" ".join(lines)])
        elif block.kind is Kind.ROWS:
            yield block
        elif unmarked and block is blocks[0] and len(lines) == 1 and _is_name(lines[0]) and _opens_with_name(following):
            yield Block(Kind.HEADING, lines, 1)
        else:
            if _opens_with_heading(block, following, unmarked=unmarked):
                yield Block(Kind.HEADING, [lines[0].rstrip(": ")], _BELOW_ALL_HEADINGS)
                lines = lines[1:]
            yield from _paragraphs(lines)


def _opens_with_heading(block: Block, following: Block, *, unmarked: bool) -> bool:
    """Return True if a block's first line is a heading. A line that may state a fact is not, as it must be quotable."""
    first, *rest = block.lines
    if not _is_short_phrase(first) or (rest and rest[0][0].islower()):
        return False
    if not rest and (following.kind is Kind.HEADING or first.endswith(":")):
        return False
    if block.kind is Kind.BOLD or (rest and first.isupper()):
        return True
    if not unmarked or not _is_name(first):
        return False
    if rest:
        return len(first) < _NARROWEST_WRAP <= len(rest[0])
    return following.kind is not Kind.ROWS and not _is_name(following.lines[-1])


def _opens_with_name(block: Block) -> bool:
    return block.kind in (Kind.PARAGRAPH, Kind.BOLD) and _is_name(block.lines[0])


def _is_name(line: str) -> bool:
    return _is_short_phrase(line) and not re.search(r"[\d@/:]", line)


def _is_short_phrase(line: str) -> bool:
    return len(line) <= _LONGEST_HEADING and line[-1] not in ".!?,;" and not (_LABEL.match(line) or is_question(line))


def _paragraphs(lines: list[str]) -> Iterator[Block]:
    """Join wrapped lines, and make each question a paragraph of its own, so that a FAQ needs no empty lines."""
    whole: list[list[str]] = [lines[:1]] if lines else []
    for before, line in pairwise(lines):
        if _is_wrapped(before, line):
            whole[-1].append(line)
        else:
            whole.append([line])
    run: list[str] = []
    for line in (part for joined in map(" ".join, whole) for part in _BEFORE_ANSWER.split(joined)):
        if is_question(line):
            yield from (Block(Kind.PARAGRAPH, part) for part in (run, [line]) if part)
            run = []
        else:
            run.append(line)
    if run:
        yield Block(Kind.PARAGRAPH, run)


def _is_wrapped(before: str, line: str) -> bool:
    if _QUESTION_LABEL.match(line) or ANSWER_LABEL.match(line) or before.endswith("?") or line.startswith("•"):
        return False
    if line[0].islower():
        return True
    opens_question = before[-1] in ".!)" and line.endswith("?")
    return len(before) >= _NARROWEST_WRAP and not opens_question and not (_LABEL.match(before) and _LABEL.match(line))


def is_question(line: str) -> bool:
    if _QUESTION_LABEL.match(line):
        return True
    return line.endswith("?") and len(line) <= LONGEST_LEAD and not ANSWER_LABEL.match(line)
