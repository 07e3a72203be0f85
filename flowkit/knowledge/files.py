"""Finds the pages of a knowledge folder and reads them as text."""

import codecs
import errno
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from flowkit.state.errors import FlowError

SUFFIXES = (".md", ".markdown", ".txt")

_MB = 1_000_000
_LARGEST_FILE = 1 * _MB
_LARGEST_TOTAL = 5 * _MB
_MOST_PAGES = 2_000
# This counts every kind of entry, so that a folder named by mistake, such as a home folder, is not walked to its end.
_MOST_ENTRIES = 20_000
_NARROW_IT = "Name a folder that holds only help pages, or search with a retriever of your own."
_BINARY = re.compile(r"[\x00-\x08\x0e-\x19\x1b-\x1f]")
# Form feeds and the like come from text that was exported from a PDF or a word processor.
_LINE_END = re.compile(r"\r\n?|[\v\f\x1a\x85\u2028\u2029]")


def refusal(path: Path, problem: str) -> FlowError:
    return FlowError(f"knowledge {str(path)!r}: {problem}")


def read_pages(folder: Path) -> dict[Path, str]:
    """Return the text of each page, in an order that is the same on every system."""
    try:
        if not folder.is_dir():
            raise refusal(folder, "there is no such folder. Name the folder that holds your help pages.")
        return {path: _decode(path) for path in _pages(folder)}
    except OSError as error:
        problem = f"it cannot be read ({error.strerror}). Make it readable, or take it out of the folder."
        raise refusal(Path(error.filename or folder), problem) from error


def _pages(folder: Path) -> list[Path]:
    """List the pages, and check every limit before any page is read."""
    pages: dict[Path, Path] = {}
    total = 0
    for count, path in enumerate(_entries(folder), start=1):
        if count > _MOST_ENTRIES:
            raise refusal(folder, f"it holds more than {_MOST_ENTRIES:,} files and folders. {_NARROW_IT}")
        if path.suffix.lower() not in SUFFIXES or not _is_file(path) or (real := path.resolve()) in pages:
            continue
        pages[real] = path
        total += (size := path.stat().st_size)
        if size > _LARGEST_FILE:
            raise refusal(path, f"it is larger than {_LARGEST_FILE // _MB} MB. Split it into smaller files.")
        if total > _LARGEST_TOTAL:
            raise refusal(folder, f"its pages come to more than {_LARGEST_TOTAL // _MB} MB. {_NARROW_IT}")
        if len(pages) > _MOST_PAGES:
            raise refusal(folder, f"it holds more than {_MOST_PAGES:,} pages. {_NARROW_IT}")
    return list(pages.values())


def _entries(folder: Path) -> Iterator[Path]:
    # A link to a folder above this one is a loop too, and would bring in pages that are not meant for customers.
    seen = {folder.resolve(), *folder.resolve().parents}
    waiting = [folder]
    while waiting:
        for path in sorted(waiting.pop(0).iterdir(), key=lambda path: path.name):
            if path.name.startswith("."):
                continue
            yield path
            if path.is_dir() and (real := path.resolve()) not in seen:
                seen.add(real)
                waiting.append(path)


def _is_file(path: Path) -> bool:
    """Return True for a file. Raise OSError for a broken link, since it stands for a missing page."""
    try:
        path.stat()
    except OSError as error:
        if error.errno != errno.ELOOP:
            raise
    return path.is_file()


def _decode(path: Path) -> str:
    data = path.read_bytes()
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    fix = "Save it as UTF-8, or take it out of the folder."
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise refusal(path, f"it is not UTF-8 text, nor UTF-16 with a byte order mark. {fix}") from error
    if _BINARY.search(text):
        raise refusal(path, f"it holds binary data or control codes, or is not UTF-8. {fix}")
    # Files that were joined together have a byte order mark at each seam.
    return unicodedata.normalize("NFC", _LINE_END.sub("\n", text).replace("\ufeff", ""))
