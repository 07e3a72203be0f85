"""Takes out of a page what its writer did not mean customers to read: comments and front matter."""

import re
from pathlib import Path

from flowkit.knowledge.files import refusal

# A comment on lines of its own goes with its line end, or it would cut a paragraph in two.
_COMMENT = re.compile(r"^[ \t]*<!--(?:(?!-->).)*-->[ \t]*\n|<!--.*?-->", re.DOTALL | re.MULTILINE)
# Without a key after it, the opening line is only a rule across the page.
_OPENING = re.compile(
    r"""\s*(?:---|\+\+\+)[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*[ \t]*["']?\w[\w .-]{0,40}["']?[ \t]*[:=])"""
)
_CLOSING = re.compile(r"^(?:---+|\+\+\+|\.\.\.)[ \t]*$", re.MULTILINE)
_TITLE = re.compile(r"^title[ \t]*[:=](?:[ \t]*[>|][+-]?)?(.*(?:\n[ \t]+\S.*)*)", re.IGNORECASE | re.MULTILINE)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)'""")


def split_page(path: Path, text: str) -> tuple[str, str]:
    """The title that the front matter gives, if any, and the text that may be quoted."""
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
