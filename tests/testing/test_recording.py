from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field, SecretStr

from flowkit import Agent, Email, Flow, PastDate, PersonName, Phone, action, collect, confirm, reply
from flowkit.runtime.arguments import Customer
from flowkit.testing import Chat
from flowkit.testing.transcripts.recording import record


class Details(BaseModel):
    who: PersonName
    email: Email
    phone: Phone
    born: PastDate
    address: str
    postcode: str = Field(pattern=r"^[A-Z]{1,2}\d{1,2} \d[A-Z]{2}$")
    pin: SecretStr


class Account(BaseModel):
    name: str
    email: str
    card: str
    since: date
    balance: float
    plan: dict[str, str]


def find_account(email: str, phone: str, pin: SecretStr) -> Account:
    return Account(
        name="Zaphod Beeblebrox",
        email=email,
        card="4242 4242 4242 4242",
        since=date(2020, 3, 4),
        balance=1234567.5,
        plan={"name": "Gold"},
    )


agent = Agent(
    "a",
    locale="en-GB",
    flows=[
        Flow(
            "join",
            collect("details", Details),
            confirm("check", "{{ who }}, born {{ born }}, of {{ address }}, {{ postcode }}, on {{ phone }}?"),
            action("account", find_account),
            reply("r", "Thanks. {{ account.name }} has {{ account.plan.name }} on {{ account.card }} at {{ email }}."),
            examples=["I want to join"],
        )
    ],
)
PERSONAL = ["tricia", "mcmillan", "zaphod", "beeblebrox", "heartofgold", "7946", "0958", "4242", "9911", "ford"]
PERSONAL += ["islington", "N1 9GU", "17 may", "1981-05-17", "u-90210", "prefect"]


@pytest.mark.parametrize(
    ("email", "phone"),
    [
        ("Tricia@heartofgold.org", "020 7946 0958"),
        ("tricia at heartofgold dot org", "oh two oh seven nine four six oh nine five eight"),
    ],
)
def test_personal_values_are_replaced_and_it_still_replays(email, phone):
    with Chat(agent, user_id="u-90210") as chat:
        chat.send("I want to join", "Tricia McMillan", email, phone, "17 May 1981", "42 Islington High St", "n1 9gu")
        assert chat.send("9911", "yes").text.startswith("Thanks.")
        chat.runtime.operator_reply(chat.id, "Hi Tricia, Ford here. Still on Islington High St?", by="Ford Prefect")
        made = record(agent, chat.runtime.events(chat.id), Customer("u-90210"))
    assert [word for word in [*PERSONAL, "nine four six"] if word.lower() in made.text.lower()] == []
    assert made.difference is None, made.text + made.difference.describe("t")
    assert all(kept in made.text for kept in ("Gold", "2020-03-04", "1234567.5", "at: 2026-01-05 10:00"))


class Claim(BaseModel):
    policy: str = Field(pattern=r"^P-\d{5}$")
    amount: Decimal
    day: PastDate
    phone: Phone


@pytest.mark.parametrize(
    "messages",
    [
        ["P-31415 450 euros", "2025-12-20", "020 7946 0958"],
        ["P-31415 450.50 euros", "2025-12-20", "020 7946 0958"],
        ["P-31415 2025-12-20", "450 euros", "020 7946 0958"],
        ["P-31415", "2025-12-20 450 euros", "020 7946 0958"],
        ["P-31415 020 7946 0958", "450 euros", "2025-12-20"],
        ["P-31415", "€450", "2025-12-20", "020 7946 0958"],
    ],
)
def test_answers_side_by_side_are_not_taken_for_one_long_number(messages):
    done = reply("r", "Filed {{ policy }} {{ amount }} for {{ day }}, on {{ phone }}.")
    bot = Agent("a", locale="en-GB", flows=[Flow("f", collect("c", Claim), done, examples=["make a claim"])])
    with Chat(bot) as chat:
        assert chat.send("make a claim", *messages).text.startswith("Filed P-31415 450")
        chat.send("or ring 450 867 5309")
        made = record(bot, chat.runtime.events(chat.id), Customer())
    assert made.difference is None, made.text + made.difference.describe("t")
    assert " 450" in made.text.partition("bot: Filed")[2].splitlines()[0]
    assert [word for word in ("31415", "7946", "0958", "867", "5309") if word in made.text] == []


def test_it_says_where_a_changed_bot_no_longer_does_the_same():
    def saying(text):
        return Agent("a", flows=[Flow("f", reply("r", text), examples=["what day is it"])])

    with Chat(saying("Yesterday.")) as chat:
        chat.send("what day is it")
        made = record(saying("Today."), chat.runtime.events(chat.id), Customer())
    assert made.text.endswith("bot: Yesterday.\n")
    assert [line.text for line in made.difference.actual] == ["Today."]


def recorded(message, locale="en-US"):
    """A recording of a message that was stored as it was typed, as an older version did."""
    bot = Agent("a", locale=locale, flows=[Flow("f", reply("r", "Hi."), examples=["opening hours"])])
    with Chat(bot) as chat:
        chat.send("something")
        events = chat.runtime.events(chat.id)
    events = [replace(e, data={**e.data, "text": message}) if e.role == "customer" else e for e in events]
    return record(bot, events, Customer())


@pytest.mark.parametrize(
    ("locale", "message", "personal"),
    [
        (
            "en-US",
            "My cvv is 737 and my PIN is 4821. I live at 742 Evergreen Terrace, and was born on March 3, 1985. "
            "Call 415.5550123.\n\nBest regards,\nMarge Bouvier",
            "737|4821|742|Evergreen|March 3|03-03|5550123|Marge|Bouvier",
        ),
        ("en-US", "send it to 9 elm st please, dob 04/17/1990 - Ned Flanders", "9 elm|04/17|04-17|Ned|Flanders"),
        ("en-US", "I moved to Baker Street. My password is hunter2. Thanks, Irene", "Baker|hunter2|Irene"),
        ("en-US", "my birthday is June 9, ring 415/555-0123 or 415 – 867 – 5309", "June 9|06-09|0123|867|5309"),
        (
            "de",
            "Ich wohne in der Goethestraße 17, geboren am 3. März 1985. Viele Grüße, Uta Lenz",
            "Goethe|März|Uta|Lenz",
        ),
        ("es", "Vivo en calle Mayor 27, nací el 3 de marzo de 1985. Saludos, Inés Vidal", "Mayor|marzo|Inés|Vidal"),
        (
            "fr",
            "J'habite 8 rue de Rivoli et je suis née le 3 mars 1985. Cordialement, Léa Roux",
            "Rivoli|mars|Léa|Roux",
        ),
    ],
)
def test_personal_values_in_free_text_are_replaced(locale, message, personal):
    made = recorded(message, locale)
    assert [word for word in personal.split("|") if word in made.text] == []


def test_ordinary_words_are_kept_and_what_may_be_personal_is_listed():
    message = "My 2 kettles are on the way to Gwendolyn in 94107, order AB-1234 for 42.50, thanks. Mail ann@mail.org"
    made = recorded(message)
    assert message.replace("ann@mail.org", "person1@example.com") in made.text
    assert made.review == ["Gwendolyn", "94107", "AB-1234", "42.50"]


def test_a_card_that_was_masked_at_another_question_still_replays():
    bot = Agent("a", flows=[Flow("f", collect("c", Claim), examples=["make a claim"])])
    with Chat(bot) as chat:
        chat.send("make a claim", "4242 4242 4242 4242")
        assert record(bot, chat.runtime.events(chat.id), Customer()).difference is None
