import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowkit.state.secrets import MASK, Secrecy
from flowkit.understanding.secrets.cards import luhn_sum
from flowkit.understanding.secrets.finding import Context, Masked, looks_harmless, mask_cards, mask_link, mask_message

CARD = "4539 1488 0343 6467"
PLAIN = CARD.replace(" ", "")


def shown(*messages, **context):
    """Each message as it is stored, with # for a mask."""
    earlier, texts = Secrecy(), []
    for message in messages:
        masked = mask_message(message, Context(earlier=earlier, **context))
        earlier = masked.secrecy
        texts.append(masked.text.replace(MASK, "#"))
    return " | ".join(texts)


def hidden(marked):
    """A message in which «…» marks the secrets, and how it should be stored."""
    parts = marked.replace("»", "«").split("«")
    return "".join(parts), "".join("#" if index % 2 else part for index, part in enumerate(parts))


@pytest.mark.parametrize(
    "marked",
    [
        f"put it on my card «{CARD}» exp «12/29» cvv «737»",
        f"«{PLAIN}»",
        "«4539-1488-0343-6467», thanks",
        "«4539.1488.0343.6467»",
        "«4539\n1488\r\n0343\n6467»\n«12/29»\n«737»",
        "«4539 - 1488 - 0343 - 6467»",
        "«4539, 1488, 0343, 6467»",
        "«4539\u00a01488\u200b0343\u20096467»",
        "«４５３９ １４８８ ０３４３ ６４６７»",
        "«٤٥٣٩١٤٨٨٠٣٤٣٦٤٦٧»",
        "«45391 48803 436467»",
        "amex «3782 822463 10005» «1234»",
        "«378282246310005»",
        "«5555555555554444» or «2223003122003222»",
        "«6011111111111117», «3566002020360505», «3056 930902 5904», «4222222222222», «6200000000000005»",
        f"card«{PLAIN}»cvv«737»",
        f"«{PLAIN}737»",
        f"«{PLAIN}1229737»",
        f"«{CARD}737»",
        f"«12{PLAIN}»",
        f"order AB-1234 «{CARD}»",
        f"2 «{CARD}» «12/29» «737»",
        f"415 555 0123 «{CARD}»",
        f"«{CARD}» «737»",
        f"«{CARD}», «737», «12/2029»",
        f"«{CARD}» expires «1229», and the code on the back is «737»",
        f"«{CARD}» 250 euros",
        f"«{CARD}» $250",
        f"the CVC is «737» and the number «{CARD}»",
        "«four five three nine one four eight eight oh three four three six four six seven»",
        "«four five three nine, um, one four double eight, zero three four three, six four six seven» please",
        "«forty-five thirty-nine fourteen eighty-eight oh three forty-three sixty-four sixty-seven»",
        "«quarante-cinq trente-neuf quatorze quatre-vingt-huit zéro trois quarante-trois soixante-quatre six sept»",
        "«fünfundvierzig drei neun eins vier acht acht null drei vier drei sechs vier sechs sieben»",
        "«cuarenta y cinco tres nueve uno cuatro ocho ocho cero tres cuatro tres seis cuatro seis siete»",
        "«4 5 3 9 1 4 8 8 0 3 4 3 6 4 6 7» security code «seven three seven»",
        f"«{CARD}» Jane Doe 12/29 «737»",
        f"«{CARD}» exp dec 29 «737»",
        f"«{PLAIN}5555555555554444»",
        "here is my PIN, «4821»",
        "my PIN is not «4821»",
        "pin no. «4821»",
        "my password is «password»",
        "username bob password «sunshine»",
        "the password for bob@example.com is «hunter2»",
        "cvv: «737»",
        "CVV2 «737»",
        "my PIN is «4821»",
        "pin«4821»",
        "PIN: «4 8 2 1».",
        "my pin number's «4821», can you check?",
        "the PIN for my card ending 6467 is «4821»",
        "«4821» is my pin",
        "change my PIN from «4821» to «1937»",
        "my pin is «4821», sorry «4812»",
        "my PIN is «four eight two one»",
        "my PIN is «4821» and I want to send 5000",
        "You want my PIN? It's «4821»",
        "my password is «hunter2»",
        "my password is «sunshine» and it doesn't work",
        "my password is «Tr0ub4dor&3», thanks",
        "my password is «correct horse battery staple»",
        'my password is "«open the door»"',
        "user: bob password: «sunshine»",
        "password «hunter2»",
        "pw=«s3cret!»",
        "the password for my account is «Winter2024!»",
        "set my password to «Hunter22»",
        "«hunter2» is my password",
        "mi contraseña es «girasol»",
        "mi PIN es «4821» y el código de seguridad es «737»",
        "la clave de mi cuenta es «Sol1234»",
        "mon mot de passe est «soleil123»",
        "mon mot de passe c'est «tournesol»",
        "mon code secret : «4821», cryptogramme «737»",
        "mein Passwort lautet «Sonnenblume»",
        "meine Geheimzahl ist «4821», Prüfnummer «737»",
        "meine PIN-Nummer ist «4821»",
    ],
)
def test_a_secret_is_masked_and_the_rest_of_the_message_is_kept(marked):
    message, stored = hidden(marked)
    assert shown(message) == stored


@pytest.mark.parametrize(
    "message",
    [
        "my password doesn't work",
        "I forgot my PIN",
        "password reset",
        "my password is no longer valid",
        "username and password rejected",
        "my password is bad",
        "my password is not working",
        "my password is expired",
        "My password is wrong, it says",
        "my password was compromised",
        "my password is too short",
        "my password is being rejected",
        "my password is case-sensitive",
        "my password is 8 characters long",
        "I forgot my password, it is urgent",
        "problem with my password: website crashes when I type it",
        "reset the password for ann@example.com",
        "I need my password to log in",
        "I lost the password for my account and my name is Bob",
        "what is the password policy?",
        "my PIN is 4 digits",
        "my PIN is blocked since 2024",
        "I forgot the PIN for account 12345678",
        "I forgot my PIN, 12345678 is my account",
        "I typed my PIN 3 times",
        "where is the security code?",
        "the shipping is 4821",
        "mi contraseña es incorrecta",
        "olvidé mi contraseña",
        "mon mot de passe est expiré",
        "mon mot de passe ne marche pas",
        "mein Passwort ist abgelaufen",
        "mein Passwort ist nicht mehr gültig",
        "ich habe meine PIN vergessen",
        "4539 1488 0343 6468",
        "my card ending 6467",
        "IMEI 490154203237518 and 356938035643809",
        "+49 151 2345 67894",
        "4915123456787",
        "415 555 0123 415 555 0199",
        "415 555 0123 450 202",
        "DE24 4539 1488 0343 6467 00",
        "52.520008, 13.404954",
        f"0.{PLAIN}",
        "one or two, the new one",
    ],
)
def test_a_message_that_holds_no_secret_stays_as_it_is(message):
    assert shown(message) == message


@pytest.mark.parametrize(
    "marked",
    [
        f"«{CARD}» | «737» | thanks",
        f"«{CARD}» | «12/29» «737»",
        f"«{CARD}» | the code is «737»",
        f"«{CARD}» | «12/29» | «737»",
        "my card is «4539 1488» | «0343 6467» «737»",
        "4539 1488 | «0343 6467»",
        "«4539 1488 0343» | «6467» | «737»",
        "4539 | 1488 | «0343» | «6467»",
        "4539 1488 | 0343 6468 is my other account",
        "my PIN is | «4821»",
        "my PIN is «4821» | sorry, «739182» | no wait, «739128»",
        "my PIN is «4821» | I want to send 5000 | ring 415 555 0123",
        "my password is «hunter2» | oops, «hunter3»",
        "I forgot my PIN | 12345678",
    ],
)
def test_a_secret_may_go_on_in_the_next_message(marked):
    messages, stored = hidden(marked)
    assert shown(*messages.split(" | ")) == stored


@pytest.mark.parametrize(
    ("pattern", "marked"),
    [
        (r"^\d{16}$", f"order {PLAIN}"),
        (r"^\d{16}$", f"order {CARD}"),
        (r"^ORD-\d{16}$", f"ORD-{PLAIN} or ord {PLAIN}"),
        (r"^\d{8}$", "45391488 03436467"),
        (r"^ORD-\d{16}$", f"«{PLAIN}»"),
        (r"^\d{16}$", f"my card is «{PLAIN}»"),
        (r"^\d{16}$", f"«{CARD}» exp «12/29» cvv «737»"),
        (r"^\d{4}$", f"«{CARD}», and my PIN is «4821»"),
    ],
)
def test_what_fits_a_declared_pattern_survives_unless_it_is_called_a_secret(pattern, marked):
    message, stored = hidden(marked)
    assert shown(message, patterns={pattern: "order_id"}) == stored


def test_random_ids_in_the_words_of_tools_are_no_cards():
    text = f"call_{PLAIN}ab0c11de and web-{PLAIN} declined {PLAIN} (cvc 737)"
    assert mask_cards(text, {}) == f"call_{PLAIN}ab0c11de and web-{PLAIN} declined {MASK} (cvc {MASK})"
    assert (
        mask_link(f"https://x.test/card_{PLAIN}.jpg?pin=4821&n=2", {})
        == f"https://x.test/card_{MASK}.jpg?pin={MASK}&n=2"
    )


@given(
    st.text("0123456789", min_size=14, max_size=14), st.sampled_from(["", " ", "-", ".", "\n"]), st.text(max_size=20)
)
def test_any_visa_number_is_masked_whatever_follows_it(middle, gap, rest):
    number = f"4{middle}{-luhn_sum(f'4{middle}', 1) % 10}"
    typed = gap.join(number[start : start + 4] for start in range(0, 16, 4))
    assert shown(f"use {typed} x{rest}").startswith("use # x")


@given(
    st.lists(
        st.sampled_from([*CARD.split(), "my", "pin", "is", "card", "cvv", "four", "five", "４", "-", "+", " ", "x"])
    )
)
def test_a_search_finds_and_remembers_nothing_in_a_message_that_looks_harmless(pieces):
    for message in filter(looks_harmless, ("".join(pieces), " ".join(pieces))):
        assert mask_message(message, Context()) == Masked(message, [], Secrecy())


@pytest.mark.parametrize(
    "unit", ["4", "4 ", "4242 ", "pin ", "pin is 1234 or ", "password for ", "password is a", "four ", "４", "ab12 "]
)
def test_the_longest_hostile_message_is_read_to_its_end(unit):
    assert shown(unit * (31_900 // len(unit)) + f"; and then; card {CARD}").endswith("card #")
