"""Loads and searches the folder that `Agent(knowledge="folder")` names."""

from itertools import chain
from pathlib import Path

from flowkit.authoring.hooks import Passage
from flowkit.authoring.locales import Locale, languages
from flowkit.knowledge.documents import Excerpt, split_document
from flowkit.knowledge.files import SUFFIXES, read_pages, refusal
from flowkit.knowledge.index import TermIndex
from flowkit.knowledge.ranking import Search
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import per_language


class Library:
    """The passages of a folder of Markdown and text files, as they were when the library was loaded.

    A page such as `help.es.md` is the Spanish version of `help.md`, and takes its place in Spanish conversations.
    """

    def __init__(self, folder: Path) -> None:
        pages = {path: split_document(path, text) for path, text in read_pages(folder).items()}
        if not any(pages.values()):
            raise refusal(folder, f"it has no text to answer from. Add pages whose names end in {', '.join(SUFFIXES)}.")
        self.passages = tuple(excerpt.passage for excerpt in dict.fromkeys(chain(*pages.values())))
        self._index = per_language(lambda locale: TermIndex(_in_language(pages, locale.language), locale))

    def search(self, query: str, locale: Locale, *, sure: bool) -> list[Passage]:
        """Return up to three passages, best first. With `sure`, each is safe to quote without a model's check."""
        index = self._index(locale)
        search = Search(Message(query, locale), index)
        positions = search.certain() if sure else search.likely()
        return [index.excerpts[position].passage for position in positions]


def _in_language(pages: dict[Path, list[Excerpt]], language: str) -> list[Excerpt]:
    versions = {(path, tag): path.with_suffix(f".{tag}{path.suffix}") for path in pages for tag in languages()}
    originals = pages.keys() - set(versions.values())
    chosen = (pages.get(versions[path, language]) or pages[path] for path in pages if path in originals)
    # A page that is there twice must not fill the results, nor compete with itself.
    return list(dict.fromkeys(chain(*chosen))) or list(dict.fromkeys(chain(*pages.values())))
