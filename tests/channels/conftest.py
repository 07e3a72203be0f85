from contextlib import AsyncExitStack, closing

import pytest

from flowkit.server import create_app
from tests.support import vendors
from tests.support.serving import ANA, SECRET, hosting


def _stand_in(kind):
    @pytest.fixture
    def fixture():
        with closing(kind()) as vendor:
            yield vendor

    return fixture


twilio, slack, chatwoot, receiver = map(_stand_in, (vendors.Twilio, vendors.Slack, vendors.Chatwoot, vendors.Vendor))


@pytest.fixture
async def serve(bot, shop):
    """A chat whose runtime has these channels, behind a real server. `chat.http` is a client for that."""
    async with AsyncExitStack() as stack:

        async def start(*channels, flows=(), conversation="c1", app=None, **options):
            for channel in channels:
                channel.wait_for_more = 0
            chat = await bot(*(flows or (shop.refund(), shop.balance())), channels=channels, **options)
            site = create_app(chat.runtime, staff_keys={"ana": ANA}, token_secret=SECRET, **(app or {}))
            chat.id, chat.http = conversation, await stack.enter_async_context(hosting(site))
            chat.base = str(chat.http.base_url).rstrip("/")
            return chat

        yield start
