"""Secrets that nobody asked for, or that a tool repeats, reach neither the store nor anybody who reads it."""

import logging
import re
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field, SecretStr

from flowkit import Flow, Phone, RecoverableToolError, Runtime, action, collect, confirm, reply, tool
from flowkit.channels import Channel
from flowkit.channels.voice.call import Call
from flowkit.runtime.runtime import host_for
from tests.support.chat import model

pytestmark = pytest.mark.anyio

MASK = "**********"
CARD = "4539 1488 0343 6467"
NUMBER = CARD.replace(" ", "")
OFFER = f"put it on my card {CARD} exp 12/29 cvv 737"
MASKED_OFFER = f"put it on my card {MASK} exp {MASK} cvv {MASK}"
PIN = "918273"
HIDDEN = "I've hidden that for your safety."


class Plain(Channel):
    name = "plain"

    def __init__(self):
        self.sent = []

    async def send(self, delivery):
        self.sent.append(delivery.text)


@pytest.fixture
def stored(url, request, tmp_path):
    """Gives all that the store holds: the bytes of the SQLite file and its log, or every row in PostgreSQL."""

    def read():
        if url.startswith("sqlite"):
            return b"".join(path.read_bytes() for path in tmp_path.glob("bot.db*") if "shm" not in path.name)
        cluster = request.getfixturevalue("cluster")
        tables = cluster.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'flowkit'", url)
        return repr([cluster.execute(f"SELECT * FROM flowkit.{name}", url) for (name,) in tables]).encode()

    return lambda: read().decode(errors="replace")


@pytest.fixture
def got():
    return []


@pytest.fixture
def form(got):
    """Makes a flow that collects some fields, confirms, and gives them to a tool."""

    def make(ask=None, **fields):
        def use(first):
            got.append(first.get_secret_value() if isinstance(first, SecretStr) else first)

        name = next(iter(fields))
        return Flow(
            "pay",
            collect("details", model(**fields), **({"ask": ask} if ask else {})),
            confirm("sure", f"Use {{{{ {name} }}}}?"),
            action("used", use, args={"first": name}),
            examples=["pay my bill"],
        )

    return make


def log_in(pin: SecretStr) -> None:
    if pin.get_secret_value() != PIN:
        raise RecoverableToolError("wrong PIN", say="That's not right.")


def transfer(*, checked=True):
    return Flow(
        "transfer",
        collect("login", model(pin=SecretStr), ask="Your PIN?"),
        *([action("account", tool(read_only=True)(log_in))] if checked else []),
        collect("payment", model(amount=Decimal), ask="How much?"),
        *([] if checked else [action("account", log_in)]),
        confirm("sure", "Send {{ amount }}?"),
        examples=["send money"],
    )


async def said(chat):
    return [event.text for event in await chat.events("message") if event.role == "customer"]


@pytest.mark.each_store
async def test_a_card_reaches_no_store_guard_model_log_or_notice(bot, shop, llm, stored, caplog):
    caplog.set_level(logging.DEBUG, "flowkit")
    guarded, observed = [], []

    def guard(text: str) -> None:
        guarded.append(text)

    chat = await bot(shop.refund(), model=llm, instructions="Help.", input_guards=[guard], on_event=observed.append)
    llm.understands("other").says("I can't take cards here.")
    await chat.stream(OFFER)
    await chat.send("get me a person", f"{OFFER}, and my password is hunter2")
    notices = await chat.told("staff")
    everything = f"{stored()} {guarded} {llm.prompts} {observed} {caplog.text} {chat.delivered} {await chat.state()}"
    assert [secret for secret in ("1488 0343", "cvv 737", "12/29", "hunter2") if secret in everything] == []
    assert (guarded[0], MASKED_OFFER in notices[0], MASKED_OFFER in stored()) == (MASKED_OFFER, True, True)


@pytest.mark.each_store
@pytest.mark.parametrize(
    ("field", "message", "value"),
    [
        ({"card": SecretStr}, OFFER, CARD),
        ({"card": SecretStr}, CARD, CARD),
        ({"cvv": SecretStr}, OFFER, "737"),
        ({"card_number": str}, OFFER, CARD),
        ({"card_number": int}, OFFER, int(NUMBER)),
        ({"card_number": (str, Field(pattern=r"^\d{16}$"))}, CARD, NUMBER),
        ({"password": SecretStr}, "my password is hunter2", "hunter2"),
        ({"password": str}, "hunter2", "hunter2"),
        ({"pin": str}, PIN, PIN),
    ],
)
async def test_a_field_that_was_made_for_a_secret_gets_it_and_keeps_it_sealed(
    bot, form, got, stored, field, message, value
):
    chat = await bot(form(**field), secret_key="k" * 32)
    await chat.start()
    assert await chat.say(message) == f"Use {MASK}?"
    await chat.restart()
    await chat.send("yes")
    assert got == [value]
    assert [secret for secret in (NUMBER, CARD, "cvv 737", "hunter2", PIN) if secret in stored()] == []


async def test_a_card_field_with_a_pattern_is_filled_by_the_opening_message_and_can_be_corrected(bot, got, stored):
    def charge(card: str, cvv: str, amount: Decimal) -> None:
        got.append((card, cvv, amount))

    fields = model(card=(str, Field(pattern=r"^\d{16}$")), cvv=(str, Field(pattern=r"^\d{3}$")), amount=Decimal)
    check = confirm("sure", "{{ amount }} from {{ card[-4:] }}?")
    chat = await bot(Flow("pay", collect("c", fields), check, action("a", charge), examples=["pay my bill"]))
    assert await chat.say(f"pay my bill, $40, {OFFER}") == "40 from 6467?"
    assert (await chat.say("no, use 5555 5555 5555 4444")).endswith(f"{MASK}. 40 from 4444?")
    await chat.send("yes")
    assert (got, NUMBER in stored(), "55554444" in stored()) == ([("5555555555554444", "737", 40)], False, False)


@pytest.mark.parametrize("field", [str, (str, Field(pattern=r"^.{3,200}$"))])
async def test_free_text_gets_the_masked_words_but_never_a_mask_alone(bot, form, got, field):
    chat = await bot(form(card_problem=field, ask="What happened?"))
    await chat.start()
    for message in (CARD, f"my PIN is {PIN}"):
        assert (await chat.say(message)).startswith(HIDDEN)
    await chat.send(f"I was charged twice on {CARD} last week", "yes")
    assert got == [f"I was charged twice on {MASK} last week"]


async def test_a_form_is_masked_field_by_field(bot, got, stored):
    def save(card: str, remark: str) -> None:
        got.append((card, remark))

    details = collect("c", model(card=str, remark=str), ask="Your details?")
    chat = await bot(Flow("f", details, confirm("sure", "Sure?"), action("a", save)))
    await chat.start()
    value = {"card": NUMBER, "remark": f"not the old 5555555555554444, whose PIN is {PIN}"}
    await chat.runtime.respond("c1", (await chat.state()).question.id, value)
    await chat.send("yes")
    assert got == [(NUMBER, f"not the old {MASK}, whose PIN is {MASK}")]
    assert [secret for secret in (NUMBER, "55554444", PIN) if secret in stored()] == []


async def test_a_declared_pattern_survives_in_any_flow_and_at_any_time(bot, form, got, shop):
    chat = await bot(form(order_id=(str, Field(pattern=r"^\d{16}$"))), shop.balance())
    await chat.send("check my balance", f"it is about {NUMBER}", "cancel", "pay my bill", NUMBER, "yes")
    await chat.send("get me a person", CARD, OFFER)
    assert (got, (await said(chat))[1], (await said(chat))[-2:]) == (
        [NUMBER],
        f"it is about {NUMBER}",
        [CARD, MASKED_OFFER],
    )


@pytest.mark.parametrize("pattern", [r"^\d+$", r"^[\w -]+$", r".*", r"^\S{1,99}$"])
async def test_a_catch_all_pattern_does_not_switch_masking_off(bot, form, pattern):
    chat = await bot(form(reference=(str, Field(pattern=pattern))))
    await chat.send(f"hello {NUMBER}")
    assert await said(chat) == [f"hello {MASK}"]


@pytest.mark.parametrize(
    ("field", "answer"), [((str, Field(pattern=r"^\d+$")), NUMBER), (Phone, "+4915123456787")], ids=["digits", "phone"]
)
async def test_an_answer_that_merely_passes_luhn_is_taken(bot, form, got, field, answer):
    chat = await bot(form(reference=field))
    await chat.start()
    await chat.send(answer, "yes")
    assert got == [answer]


async def test_a_code_after_a_card_is_masked_but_an_amount_is_not(bot, form):
    chat = await bot(form(amount=Decimal))
    await chat.send(CARD, "737", "pay my bill")
    assert await chat.say(CARD, "250") == "Use 250?"
    assert await said(chat) == [MASK, MASK, "pay my bill", MASK, "250"]


@pytest.mark.each_store
async def test_a_tool_that_repeats_a_secret_leaks_it_nowhere_and_later_tools_get_it(bot, got, stored):
    class Session(BaseModel):
        notes: list[str]
        cards: dict[str, int]

    def check(pin: SecretStr) -> str:
        return f"PIN {pin.get_secret_value()} accepted"

    def open_session(pin: SecretStr) -> Session:
        return Session(notes=[f"token-{pin.get_secret_value()}"], cards={NUMBER: 1})

    @tool(approval=True)
    def use(checked: str, session: Session, first: str) -> None:
        got.append((checked, session.cards, first))

    flow = Flow(
        "f",
        collect("c", model(pin=SecretStr)),
        action("checked", check),
        action("session", open_session),
        confirm("sure", "{{ checked }}, {{ session.notes[0] }}?"),
        action("used", use, args={"first": "session.notes[0]"}),
        reply("r", "{{ checked }}."),
    )
    chat = await bot(flow, secret_key="k" * 32)
    await chat.start()
    assert await chat.say(PIN) == f"PIN {MASK} accepted, token-{MASK}?"
    await chat.restart()
    [item] = (await chat.send("yes")).interrupts
    assert item.arguments["checked"] == f"PIN {MASK} accepted"
    assert (await chat.answer("approve")).text == f"PIN {MASK} accepted."
    assert got == [(f"PIN {PIN} accepted", {NUMBER: 1}, f"token-{PIN}")]
    everything = f"{stored()} {await chat.told('staff')} {item}"
    assert (PIN in everything, NUMBER in everything) == (False, False)


async def test_a_result_that_repeats_a_secret_can_still_be_said_once_the_key_is_lost(bot):
    def check(pin: SecretStr) -> str:
        return f"PIN {pin.get_secret_value()} accepted"

    steps = action("checked", check), confirm("sure", "Sure?"), reply("r", "{{ checked }}.")
    chat = await bot(Flow("f", collect("c", model(pin=SecretStr)), *steps))
    await chat.start()
    await chat.send(PIN)
    await chat.restart()
    assert await chat.say("yes") == f"PIN {MASK} accepted."


async def test_a_card_in_an_error_a_note_or_a_hosts_values_is_masked(bot, got, stored):
    def charge(source: str) -> None:
        got.append(source)
        raise ValueError(f"declined {source}, cvc 737")

    chat = await bot(Flow("f", action("a", charge), inputs=model(source=str)))
    await chat.start(values={"source": NUMBER})
    await chat.runtime.add_note("c1", f"They read out {CARD}.")
    assert (got, [secret for secret in (NUMBER, CARD, "cvc 737") if secret in stored()]) == ([NUMBER], [])


async def test_a_correction_of_a_pin_is_masked_and_the_next_answer_is_not(bot, stored):
    chat = await bot(transfer())
    await chat.send("send money", PIN)
    assert (await chat.say("sorry, 739182")).endswith("unless I ask. How much?")
    assert await chat.say("5000") == "Send 5,000?"
    assert await chat.say("sorry, 6000") == "Okay, I've changed that to 6,000. Send 6,000?"
    assert "739182" not in stored()


async def test_a_correction_replaces_a_pin_that_nothing_has_used(bot):
    chat = await bot(transfer(checked=False))
    await chat.send("send money", "918237")
    assert await chat.say(f"sorry, {PIN}", "50") == "Send 50?"


async def test_an_amount_that_equals_the_pin_is_shown_for_consent(bot):
    chat = await bot(transfer())
    assert await chat.say("send money", PIN, PIN) == "Send 918,273?"


@pytest.mark.each_store
async def test_more_tries_at_a_pin_are_masked_during_the_hold_until_an_operator_asks_for_something_else(bot, stored):
    chat = await bot(transfer())
    assert (await chat.send("send money", "111213", "212223", "313233")).status == "held"
    await chat.send("414243", "hello?", "anyone?", "I have to send 5000 today", "ok, try 515253")
    await chat.runtime.operator_reply("c1", "What is your postcode?")
    await chat.send("94107")
    await chat.runtime.operator_reply("c1", "Thanks. And which PIN did you use?")
    await chat.send("616263")
    expected = [MASK, "hello?", "anyone?", "I have to send 5000 today", f"ok, try {MASK}", "94107", MASK]
    assert (await said(chat))[4:] == expected
    assert "414243" not in f"{stored()} {await chat.told('staff')}"


@pytest.mark.each_store
@pytest.mark.parametrize("key", [None, "k" * 32])
async def test_an_arrival_is_stored_without_its_secrets_and_outlives_the_key(bot, shop, url, stored, key):
    messages = [f"refund AB-1234, it was late. Use {CARD}", "737", f"my PIN is {PIN}", "sorry, 739182"]
    async with Runtime(store=url, channels=[front := Plain()], secret_key=key):
        for number, text in enumerate(messages):
            await front.accept("plain:1", text, message_id=f"m{number}", attachments=[f"https://x.test/{NUMBER}.jpg"])
        await front._accept("plain:1", "remark", "r", text=f"STOP {CARD}")
        await front.accept("plain:1", OFFER, message_id="refused", user_id="ann")
        await front.accept("plain:1", OFFER, message_id="refused too", user_id="bob")
        await front.accept_reply("plain:1", f"Is it {CARD}?", message_id="reply")
        waiting = stored()
    chat = await bot(shop.refund(), channels=[Plain()], secret_key=key)
    await chat.runtime.run_due()
    chat.id = "plain:1"
    first = [f"refund AB-1234, it was late. Use {MASK}", MASK, f"my PIN is {MASK}", f"sorry, {MASK}", f"STOP {MASK}"]
    assert await said(chat) == [*first, MASKED_OFFER]
    assert any(note.text.endswith(f"They wrote: {MASKED_OFFER}") for note in await chat.events("note"))
    assert "it was late" in waiting
    assert [secret for secret in (NUMBER, CARD, '"737"', PIN, "739182") if secret in waiting + stored()] == []


@pytest.mark.parametrize("field", [{"order_id": (str, Field(pattern=r"^\d{16}$"))}, {"card": SecretStr}])
async def test_the_turn_of_an_arrival_gets_what_a_process_without_the_app_had_to_hide(
    bot, form, got, url, stored, field
):
    async with Runtime(store=url, channels=[front := Plain()], secret_key="k" * 32):
        await front.accept("plain:1", "pay my bill", message_id="1")
        await front.accept("plain:1", NUMBER, message_id="2")
        assert NUMBER not in stored()
    chat = await bot(form(**field), channels=[back := Plain()], secret_key="k" * 32)
    await chat.runtime.run_due()
    await back.accept("plain:1", "yes", message_id="3")
    await chat.runtime.run_due()
    assert got == [NUMBER]


async def test_a_pin_that_is_typed_ahead_of_its_question_is_not_stored_and_its_mask_is_no_answer(bot, url, stored):
    async with Runtime(store=url, channels=[front := Plain()]):
        await front.accept("plain:1", "send money", message_id="1")
        await front.accept("plain:1", PIN, message_id="2")
        assert PIN not in stored()
    chat = await bot(transfer(), channels=[back := Plain()])
    await chat.runtime.run_due()
    assert back.sent == ["Your PIN?", "Your PIN?"]


async def test_a_caller_who_dictates_or_keys_in_a_card_leaves_no_digits(bot, shop):
    chat = await bot(shop.refund())
    call = Call(host_for(chat.runtime), "c1", user_id=None, locale=None, silence=None)
    await call.open()
    for words in ("my card is four five three nine one four eight eight", "oh three four three six four six seven"):
        call.hear(words)
        await call.settled()
    for keys in (NUMBER, "737"):
        for key in f"{keys}#":
            call.press(key)
        await call.settled()
    await call.close()
    assert await said(chat) == [f"my card is {MASK}", MASK, MASK, MASK]


async def test_a_card_does_not_answer_a_question_that_has_lapsed(bot, form):
    chat = await bot(form(card_number=str))
    await chat.start()
    await chat.wait(days=2)
    assert (await chat.say(CARD)).endswith("Could you tell me the card number?")


async def test_a_pattern_on_a_tools_result_keeps_its_long_id_readable(bot):
    class Parcel(BaseModel):
        tracking: str = Field(pattern=r"^\d{16}$")

    def find() -> Parcel:
        return Parcel(tracking=NUMBER)

    chat = await bot(Flow("f", action("parcel", find), reply("r", "It is {{ parcel.tracking }}.")))
    assert (await chat.start()).text == f"It is {NUMBER}."


@pytest.mark.each_store
async def test_what_staff_write_is_masked_even_without_the_app_and_a_declared_id_is_kept(bot, form, stored):
    chat = await bot(form(order_id=(str, Field(pattern=r"^4\d{15}$"))))
    await chat.send("get me a person")
    async with chat.desk() as desk:
        await desk.operator_reply("c1", f"Is order {NUMBER} on 5555 5555 5555 4444?")
        await desk.add_note("c1", f"Her PIN is {PIN}.")
        await desk.resume("c1", summary="The password is hunter2.")
    assert f"Is order {NUMBER} on {MASK}?" in await chat.told()
    assert [secret for secret in ("5555 4444", PIN, "hunter2") if secret in stored()] == []


async def test_a_plain_card_field_is_asked_for_again_once_its_key_is_lost(bot, form, got):
    chat = await bot(form(card_number=str, ask="Which card?"))
    await chat.start()
    await chat.send(CARD)
    await chat.restart()
    assert await chat.say("yes") == "Which card?"
    await chat.send(CARD, "yes")
    assert got == [CARD]


@pytest.mark.parametrize(
    "token",
    ["int_c6cb446909994320", "9f4242424242424242ab", "ab4f4242-4242-4242-4242-ffab12cd34ef", "k_a4242424242424242"],
)
async def test_digits_inside_a_hexadecimal_id_are_no_card(chat, token):
    await chat.send(f"it says {token} and cc4242424242424242")
    await chat.runtime.add_note("c1", f"See {token}.")
    assert (await chat.events("message"))[0].text == f"it says {token} and cc**********"
    assert (await chat.events("note"))[-1].text == f"See {token}."


FOUR_DIGITS = (str, Field(pattern=r"^\d{4}$"))


async def everything(chat, stored):
    """All that was kept or shown, without the random ids and times in which any four digits may occur."""
    text = f"{stored()} {await chat.transcript()} {await chat.values()}"
    return re.sub(r"[0-9a-f]{12,}|[A-Za-z0-9+/]{40,}|\d\.\d{5,}", "", text)


@pytest.mark.parametrize("field", [FOUR_DIGITS, str, int])
@pytest.mark.parametrize(
    ("locale", "message", "shown"),
    [
        ("en", "it's 4821 and I lost the card yesterday", "it's # and I lost the card yesterday"),
        ("en", "4821 thanks mate", "# thanks mate"),
        ("en", "well, um, four eight two one thanks mate", "well, um, # thanks mate"),
        ("es", "es 4821 y perdí la tarjeta ayer", "es # y perdí la tarjeta ayer"),
        ("fr", "c’est quatre huit deux un merci beaucoup", "c’est # merci beaucoup"),
        ("de", "4821 danke schön", "# danke schön"),
    ],
)
async def test_what_a_field_for_a_secret_takes_is_masked_in_any_sentence(bot, form, got, field, locale, message, shown):
    guarded = []
    chat = await bot(form(pin=field), locale=locale, input_guards=[lambda text: guarded.append(text)])
    await chat.start()
    assert await chat.say(message) == f"Use {MASK}?"
    assert await said(chat) == guarded == [shown.replace("#", MASK)]
    await chat.runtime.respond("c1", (await chat.state()).question.id, True)
    assert got == [4821 if field is int else "4821"]


@pytest.mark.parametrize(
    ("fields", "messages", "value"),
    [
        ({"pin": FOUR_DIGITS}, ["pay my bill", "4821 thanks mate"], "4821"),
        ({"pin": FOUR_DIGITS}, ["pay my bill", "either 1937 or else 4821 mate", "4821 mate"], "4821"),
        ({"pin": FOUR_DIGITS}, ["pay my bill", "1937", "no, put 4821 down instead"], "4821"),
        ({"pin": FOUR_DIGITS, "new_pin": FOUR_DIGITS}, ["pay my bill", "4821 and 1937 thanks mate"], "4821"),
        ({"cvv": (str, Field(pattern=r"^\d{3,4}$"))}, ["pay my bill", "it says 4821 on the front"], "4821"),
        ({"password": str}, ["pay my bill", "open sesame"], "open sesame"),
        ({"password": (str, Field(pattern=r"^.{8,}$"))}, ["pay my bill", "open sesame"], "open sesame"),
        ({"password": str}, ["pay my bill", "hunter2", "no, I meant open sesame"], "open sesame"),
        ({"pin": int}, ["pay my bill", "4821 thanks mate"], 4821),
    ],
)
@pytest.mark.each_store
async def test_what_a_field_for_a_secret_takes_is_sealed(bot, form, got, stored, fields, messages, value):
    chat = await bot(form(ask="Go on?", **fields))
    await chat.send(*messages, "yes")
    assert got == [value]
    assert re.findall("4821|1937|sesame", await everything(chat, stored)) == []


@pytest.mark.parametrize("field", [str, (str, Field(pattern=r"^\w{4,}$"))])
@pytest.mark.parametrize("message", ["cancel", "get me a person", "why do you need it?", "check my balance"])
async def test_a_request_at_a_plain_field_for_a_secret_stays_readable(bot, form, shop, field, message):
    chat = await bot(form(password=field), shop.balance())
    await chat.send("pay my bill", message)
    assert (await said(chat))[-1] == message


async def test_what_is_no_secret_stays_readable_beside_a_field_for_one(bot, form):
    chat = await bot(form(card=str, amount=Decimal, pin=int))
    messages = ["pay my bill, my PIN failed 3 times", "the gold one", "5000 thanks mate"]
    await chat.send(*messages)
    assert (await said(chat), await chat.say("4821")) == (messages, "Use the gold one?")


async def test_an_arrival_is_stored_without_what_a_field_for_a_secret_will_take(bot, form, url, stored):
    chat = await bot(form(pin=str), channels=[Plain()], secret_key="k" * 32)
    chat.id = "plain:1"
    await chat.start()
    await chat.close()
    async with Runtime(store=url, channels=[front := Plain()], secret_key="k" * 32):
        await front.accept("plain:1", f"{PIN} thanks mate", message_id="1")
    assert PIN not in stored()
    await chat.open()
    await chat.runtime.run_due()
    assert await chat.values() == {"pin": MASK}
