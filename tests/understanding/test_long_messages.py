"""Only the two ends of a long message are read, and nothing is taken on trust from them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field, create_model

from flowkit import Agent, Flow, PersonName, Phone, action, collect, confirm, reply
from flowkit.authoring.locales import parse_locale
from flowkit.testing import Chat
from flowkit.understanding.text.excerpts import GAP, excerpt
from flowkit.understanding.text.message import Message

STORY = "The box stood in the rain for hours. " * 400
ORDER = (str, Field(pattern=r"^[A-Z]{2}-\d{4}$"))


def ends_of(text):
    return excerpt(Message(text, parse_locale("en-US")))


def shop(saved, field):
    def save(name):
        saved.append(name)

    nodes = collect("form", create_model("Form", name=field), ask="Which?"), confirm("sure", "Shall I go ahead?")
    return Chat(Agent("shop", flows=[Flow("refund", *nodes, action("save", save), examples=["I want a refund"])]))


@pytest.mark.parametrize("filler", ["1 ", "1-", "+44 20 7946 0958, ", "a\n", "😀", "a", "twenty ", STORY[:37]])
@pytest.mark.parametrize("length", [900, 32_000])
def test_few_tokens_are_read_whatever_the_filler(filler, length):
    message = ends_of((filler * length)[:length])
    assert len(message.raw) <= 1000
    assert len(message.tokens) <= (141 if message.partial else 150)


@given(st.lists(st.sampled_from(["AB-1234", "a", "415", "x" * 90, "\n", " ", "wet."]), min_size=200, max_size=300))
def test_the_ends_are_whole_words_and_do_not_overlap(words):
    text = " ".join(["Hi", *words, "bye"])
    if (message := ends_of(text)).partial:
        head, tail = (part.split() for part in message.raw.split(GAP))
        assert text.split()[: len(head)] == head
        assert text.split()[len(head) :][-len(tail) :] == tail
    assert message.verbatim == text


def test_a_paragraph_is_read_in_full():
    assert not ends_of(STORY[:550]).partial


@pytest.mark.parametrize("text", [f"I want a refund. {STORY}", f"{STORY}I want a refund."], ids=["first", "last"])
def test_a_request_at_either_end_is_understood(text):
    with shop([], ORDER) as chat:
        assert chat.send(text).text == "Which?"


@pytest.mark.parametrize("opening", [True, False])
@pytest.mark.parametrize(
    ("kind", "said", "value"), [(ORDER, "It is", "AB-1234"), ((PersonName, ...), "My name is", "Ada Byron")]
)
def test_a_value_is_checked_as_the_unread_part_could_contradict_it(opening, kind, said, value):
    with shop(saved := [], kind) as chat:
        if not opening:
            chat.send("I want a refund")
        turn = chat.send(f"{'I want a refund. ' * opening}{said} {value}. {STORY}No, that is wrong. {STORY}")
        assert value in turn.text
        assert "go ahead" not in turn.text
        chat.send("yes")
        chat.send("yes")
    assert saved == [value]


def test_a_paragraph_may_add_a_second_request():
    flows = [
        Flow(name, reply("done", f"Your {name} is sent."), examples=[f"I want a {name}"])
        for name in ("refund", "receipt")
    ]
    with Chat(Agent("shop", flows=flows)) as chat:
        text = chat.send(f"I want a refund. {STORY[:296]}Also, I want a receipt.").text
    assert "Your refund is sent." in text
    assert "Your receipt is sent." in text


def test_a_value_that_is_cut_short_is_not_offered():
    text = f"{'so ' * 59}call +49 30 123456 78 {STORY}"
    assert "123456" + GAP in ends_of(text).raw
    with shop([], (Phone, ...)) as chat:
        chat.send("I want a refund")
        assert "3456" not in chat.send(text).text


@pytest.mark.parametrize("padding", ["yes " * 50, "." * 2000, " " * 2000], ids=["words", "dots", "spaces"])
def test_a_partly_read_message_never_confirms(padding):
    with shop(saved := [], ORDER) as chat:
        chat.send("I want a refund for AB-1234")
        chat.send(f"Yes {padding} no, stop {padding * 3} yes")
        assert saved == []


@pytest.mark.parametrize("text", [STORY + "AB-1234", "x" * 5000, "1 " * 400 + "2"], ids=["story", "word", "digits"])
def test_free_text_gets_the_whole_message(text):
    with shop(saved := [], (str, ...)) as chat:
        for said in ("I want a refund", text, "yes"):
            chat.send(said)
    assert saved == [text]
