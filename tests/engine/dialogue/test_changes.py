"""Answers and corrections, as customers word them."""

import pytest

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("text", ["hmm wednesday is better", "oh wait, I'm out Monday. Wednesday?"])
async def test_a_day_changes_at_the_confirm(store, text):
    await store.send("rebook the delivery of AB-1234", "March 10", "evening", text)
    assert (await store.values())["day"] == "2025-03-05"


async def test_a_day_changes_at_a_later_question(store):
    await store.send("rebook the delivery of AB-1234", "March 10", "reschedule to Friday")
    assert (await store.values())["day"] == "2025-03-07"


async def test_a_day_and_a_slot_from_that_days_list_change_together(store):
    said = await store.say("rebook the delivery of AB-1234", "March 10", "evening", "no, thursday morning")
    assert said.endswith("Thursday, March 6, Morning 6?")


async def test_a_value_that_is_only_mentioned_at_a_confirm_is_checked(store):
    said = await store.say("rebook the delivery of AB-1234", "March 10", "evening", "my sister visits on Friday")
    assert said == "Did you mean Friday, March 7?"
    assert (await store.say("no")).endswith("Monday, March 10, Evening 10?")


async def test_an_addition_to_a_list_is_confirmed_again(store, retailer):
    said = await store.say("send things back", "the bamboo skateboard and the vacuum", "yes and the watch too")
    assert said.endswith("Return Skateboard (bamboo), Vacuum and Watch?")
    assert retailer.done == []


async def test_an_addition_that_is_not_on_offer_is_no_yes(store, retailer):
    await store.send("send things back", "the vacuum", "yes and the blender too")
    assert retailer.done == []


@pytest.mark.parametrize("text", ["both skateboards", "1 and 3"])
async def test_two_items_of_one_name_are_both_picked(store, text):
    assert await store.say("send things back", text) == "Return Skateboard (bamboo) and Skateboard (plastic)?"


@pytest.mark.parametrize("text", ["I'm happy with the toaster", "yes, I love the toaster", "great toaster"])
async def test_liking_the_thing_does_not_confirm_its_return(store, retailer, text):
    await store.send("send things back", "toaster", text)
    assert retailer.done == []


async def test_an_option_is_picked_by_its_attributes_and_a_yes_takes_the_only_one(store):
    said = await store.say("exchange an item, AB-1234", "black, 4 hours, not resistant", "yes")
    assert said == "AB-1234: black, 4 hours, not resistant, $49.10 by gift card."
