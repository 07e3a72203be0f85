"""The type that a retriever returns. The built-in search of a folder is in `flowkit.knowledge`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of text that a retriever found. Customers are shown its `source`, such as a page's title."""

    text: str
    source: str
