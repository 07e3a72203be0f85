"""The search behind `Agent(knowledge="folder")`."""

from pathlib import Path

from flowkit.authoring.knowledge import Passage
from flowkit.authoring.locales import Locale
from flowkit.knowledge.documents import split_document
from flowkit.knowledge.files import SUFFIXES, read_pages, refusal
from flowkit.knowledge.index import TermIndex
from flowkit.knowledge.ranking import Search
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import per_language


class Library:
    """The passages of a folder of Markdown and text files, as they were when it was made."""

    def __init__(self, folder: Path) -> None:
        found = [excerpt for path, text in read_pages(folder).items() for excerpt in split_document(path, text)]
        # A page that is there twice must not fill the results, nor be its own rival.
        excerpts = list(dict.fromkeys(found))
        if not excerpts:
            raise refusal(folder, f"it has no text to answer from. Add pages whose names end in {', '.join(SUFFIXES)}.")
        self.passages = tuple(excerpt.passage for excerpt in excerpts)
        self._index = per_language(lambda locale: TermIndex(excerpts, locale))

    def search(self, query: str, locale: Locale, *, sure: bool) -> list[Passage]:
        """At most three, best first. With `sure`, only what is safe to quote with no model to check that it answers."""
        search = Search(Message(query, locale), self._index(locale))
        positions = search.certain() if sure else search.likely()
        return [self.passages[position] for position in positions]
