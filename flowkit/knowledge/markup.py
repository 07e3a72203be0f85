"""Reads Markdown, and the HTML within it, as blocks of plain text. Comments and front matter are left out."""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flowkit.knowledge.files import refusal

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# A comment on lines of its own is removed with its line end, as an empty line would cut a paragraph in two.
_COMMENT = re.compile(r"^[ \t]*<!--(?:(?!-->).)*-->[ \t]*\n|<!--.*?-->", re.DOTALL | re.MULTILINE)
# "---" opens front matter only if a key follows. Otherwise it is a horizontal rule.
_OPENING = re.compile(
    r"""\s*(?:---|\+\+\+)[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*[ \t]*["']?\w[\w .-]{0,40}["']?[ \t]*[:=])"""
)
_CLOSING = re.compile(r"^(?:---+|\+\+\+|\.\.\.)[ \t]*$", re.MULTILINE)
_TITLE = re.compile(r"^title[ \t]*[:=](?:[ \t]*[>|][+-]?)?(.*(?:\n[ \t]+\S.*)*)", re.IGNORECASE | re.MULTILINE)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)'""")
# Only known tags are dropped, as "<your order number>" is a part of its sentence.
_BLOCK_TAG = re.compile(
    r"</?(?:p|div|details|summary|section|article|aside|center|blockquote|figure|figcaption|hr|pre|ul|ol|dl|dt|dd"
    r"|table|thead|tbody|h[1-6]|html|head|body)(?:\s+[\w-]+=[^<>]*|\s+open)?\s*/?>",
    re.IGNORECASE,
)
_INLINE_TAG = re.compile(
    r"</?(?:a|b|i|u|em|strong|span|small|sub|sup|kbd|code|mark|font|abbr|ins|img|li|tr|td|th|iframe|video|source)"
    r"(?:\s+[\w-]+=[^<>]*)?\s*/?>",
    re.IGNORECASE,
)
_UNSEEN = re.compile(r"<(script|style|svg)(?:\s[^<>]*)?>.*?(?:</\1>|\Z)", re.IGNORECASE | re.DOTALL)
_AS_MARKDOWN: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"""<a\s[^<>]*?href=["']([^"'<>]*)["'][^<>]*>((?:[^<]|<(?!/?a\b))*)</a>""", r"[\2](<\1>)"),
    (r"<(del|s|strike)>(?:[^<]|<(?!/?\1>))*</\1>", ""),
    (r"<h([1-6])(?:\s[^<>]*)?>\s*", lambda tag: f"\n\n{'#' * int(tag[1])} "),
    (r"<(?:li|tr)(?:\s[^<>]*)?>\s*", "\n- "),
    (r"</t[dh]>\s*<t[dh](?:\s[^<>]*)?>", "; "),
]
_CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]+`", re.MULTILINE | re.DOTALL)
# This stands in for "<" in code, so that it opens no tag. A file with this character in it is refused as binary.
_SHIELDED_BRACKET = "\x01"
_BREAK_TAG = re.compile(r"<br\s*/?>", re.IGNORECASE)
# Site generators add these to Markdown: a heading's anchor, and the fences of a call-out.
_EXTENSION = re.compile(r"\{#[\w-]+\}|\[![A-Z]+\]|^(?::::|!!!) ?\w*", re.MULTILINE)
_ANCHOR_LINK = re.compile(r"\[[^\[\]]*\]\(#[^()]*\)")


class Kind(Enum):
    HEADING = auto()
    BOLD = auto()
    """A paragraph whose first line is all bold, which is how many writers make a heading."""
    PARAGRAPH = auto()
    ROWS = auto()
    """A list, a table or code: its lines are never joined."""


class Block(NamedTuple):
    kind: Kind
    lines: list[str]
    level: int = 0


def split_page(path: Path, text: str) -> tuple[str, str]:
    """Return the title from the front matter, if it has one, and the text without comments and front matter."""
    if text.rfind("<!--") > text.rfind("-->"):
        line = text.count("\n", 0, text.rfind("<!--")) + 1
        raise refusal(path, f"the comment on line {line} is never closed. End it with '-->'.")
    text = _COMMENT.sub("", text)
    if not (opening := _OPENING.match(text)):
        return "", text
    if not (closing := _CLOSING.search(text, opening.end())):
        raise refusal(path, f"its front matter is never closed. End it with a line of {opening[0].strip()!r}.")
    return _title(text[opening.end() : closing.start()]), text[closing.end() :]


def _title(front_matter: str) -> str:
    if not (line := _TITLE.search(front_matter)):
        return ""
    value = " ".join(line[1].split())
    if quoted := _QUOTED.match(value):
        return re.sub(r"\\(.)", r"\1", quoted[1]) if quoted[1] else (quoted[2] or "").replace("''", "'")
    return f" {value}".partition(" #")[0].strip()


def read_blocks(markdown: str) -> Iterator[Block]:
    markdown = _CODE.sub(lambda code: code[0].replace("<", _SHIELDED_BRACKET), markdown)
    markdown = _UNSEEN.sub("", markdown)
    for pattern, replacement in _AS_MARKDOWN:
        markdown = re.sub(pattern, replacement, markdown, flags=re.IGNORECASE)
    markdown = _INLINE_TAG.sub("", _BLOCK_TAG.sub("\n\n", markdown)).replace(_SHIELDED_BRACKET, "<")
    return (block for block in _blocks(_parser().parse(markdown)) if block.lines)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # In a help page, indented text is a paragraph far oftener than it is code.
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("code")


def _blocks(tokens: Sequence["Token"]) -> Iterator[Block]:
    start = 0
    for end, token in enumerate(tokens, start=1):
        if token.level or token.nesting > 0:
            continue
        part, start = tokens[start:end], end
        match token.type:
            case "heading_close":
                yield Block(Kind.HEADING, _lines(part[1]), int(token.tag[1]))
            case "paragraph_close":
                yield Block(Kind.BOLD if _opens_bold(part[1]) else Kind.PARAGRAPH, _lines(part[1]))
            case "bullet_list_close" | "ordered_list_close":
                yield Block(Kind.ROWS, list(_items(part)))
            case "table_close":
                yield Block(Kind.ROWS, _rows(part))
            case "fence":
                yield Block(Kind.ROWS, _code(token))
            case "blockquote_close":
                yield from _blocks([inner.copy(level=inner.level - 1) for inner in part[1:-1]])


def _opens_bold(inline: "Token") -> bool:
    return bool(re.fullmatch(r"\*\*[^*]+\*\*|__[^_]+__", inline.content.partition("\n")[0].strip()))


def _items(tokens: Sequence["Token"]) -> Iterator[str]:
    numbers: list[int | None] = []
    mark = ""
    for token in tokens:
        match token.type:
            case "bullet_list_open":
                numbers.append(None)
            case "ordered_list_open":
                numbers.append(int(token.attrs.get("start", 1)))
            case "bullet_list_close" | "ordered_list_close":
                numbers.pop()
            case "list_item_open" if (number := numbers[-1]) is not None:
                mark, numbers[-1] = f"{number}. ", number + 1
            case "list_item_open":
                mark = "- "
            case "fence":
                yield from _code(token)
            # A table of contents shares words with every question and answers none.
            case "inline" if not _ANCHOR_LINK.fullmatch(token.content) and (text := " ".join(_lines(token))):
                yield f"{'  ' * (len(numbers) - 1)}{mark or '  '}{text}"
                mark = ""


def _rows(tokens: Sequence["Token"]) -> list[str]:
    """Return a line for each row. Each cell names its column, as a chat has no tables and may quote only some rows."""
    table: list[list[str]] = []
    for token in tokens:
        if token.type == "tr_open":
            table.append([])
        elif token.type == "inline":
            table[-1].append(" ".join(_lines(token)))
    named = (
        [f"{n}: {cell}" if n else cell for n, cell in zip(table[0], row, strict=True) if cell] for row in table[1:]
    )
    return ["; ".join(cells) for cells in named if cells]


def _code(fence: "Token") -> list[str]:
    return [line.rstrip() for line in fence.content.split("\n") if line.strip()]


def _lines(inline: "Token") -> list[str]:
    parts: list[str] = []
    opened: list[tuple[int, str]] = []
    for token in inline.children or ():
        match token.type:
            case "text":
                parts.append(_BREAK_TAG.sub("\n", _EXTENSION.sub("", token.content)))
            case "code_inline":
                parts.append(token.content)
            case "softbreak" | "hardbreak":
                parts.append("\n")
            case "link_open" | "s_open":
                opened.append((len(parts), str(token.attrs.get("href", ""))))
            case "link_close":
                start, url = opened.pop()
                parts[start:] = [_link("".join(parts[start:]), url)]
            # Struck-out text is dropped, because an old price would otherwise read as the current one.
            case "s_close":
                del parts[opened.pop()[0] :]
    return [" ".join(words) for line in "".join(parts).split("\n") if (words := line.split())]


def _link(text: str, url: str) -> str:
    url = url.removeprefix("mailto:").removeprefix("tel:")
    return text if url in ("", text) or url.startswith("#") or not text.strip() else f"{text} ({url})"
