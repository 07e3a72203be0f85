"""Joins a message's tokens into the longer units that codes and number words are made of."""

from flowkit.understanding.text.message import Message
from flowkit.understanding.text.tokens import Token


def compounds(message: Message, links: str, *, mixed: bool = True) -> list[Token]:
    """Return the tokens as they were typed, with those that touch joined: "don't", "W222", "twenty-one".

    One of the characters in `links` may stand between two parts. Without `mixed`, letters and digits stay apart.
    """
    text, spans = message.folded, list[tuple[int, int]]()
    word_end = -2
    for token, start, end in message.stream:
        if token.isalnum():
            linked = start == word_end + 1 and text[word_end] in links
            if linked or (start == word_end and (mixed or token.isdigit() == text[start - 1].isdigit())):
                if linked:
                    spans.pop()
                start = spans.pop()[0]
            word_end = end
        spans.append((start, end))
    return [Token(text[start:end], start, end) for start, end in spans]
