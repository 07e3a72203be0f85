import pytest

from flowkit.testing import ScriptedModel

pytestmark = pytest.mark.anyio


async def test_a_call_that_was_not_scripted_fails_the_test_though_the_bot_carries_on(bot):
    with (
        pytest.raises(AssertionError, match="asked to talk, after 'a story', but the script is over"),
        ScriptedModel() as llm,
    ):
        await (await bot(model=llm, instructions="Help.")).send("a story")


async def test_so_does_a_call_of_another_kind(bot, shop):
    llm = ScriptedModel().says("Hello.")
    await (await bot(shop.refund(), model=llm)).send("blorp")
    with pytest.raises(AssertionError, match=r"asked to understand.*next response is to talk or reply"):
        llm.check()


async def test_so_does_an_intent_that_was_not_on_offer(bot, shop):
    llm = ScriptedModel().understands("cancel")
    await (await bot(shop.refund(), model=llm)).send("blorp")
    with pytest.raises(AssertionError, match="'cancel' was not on offer"):
        llm.check()


def test_so_does_a_response_that_was_never_asked_for():
    with pytest.raises(AssertionError, match="2 scripted"):
        ScriptedModel().says("Hello.").summarises("Short.").check()


async def test_another_failure_is_told_of_the_call_that_may_have_caused_it(bot):
    with pytest.raises(KeyError, match="the script is over"), ScriptedModel() as llm:
        await (await bot(model=llm, instructions="Help.")).send("a story")
        raise KeyError
