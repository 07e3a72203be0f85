import pytest

from tests.support.retailer import Retailer


@pytest.fixture
def retailer():
    return Retailer()


@pytest.fixture
async def store(bot, retailer):
    """A chat with the retailer's bot, which cannot cancel an order."""
    return await bot(*retailer.all(), timezone="UTC")
