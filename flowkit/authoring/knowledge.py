"""What an agent's side questions are answered from. The search of a folder is in `flowkit.understanding`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Passage:
    """What a retriever finds. Customers are told the `source`, such as a page's title."""

    text: str
    source: str
