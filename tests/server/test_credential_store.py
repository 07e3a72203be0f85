"""What the server keeps in the store belongs to no conversation."""

from datetime import timedelta

import pytest

from flowkit.server.credentials import CredentialStore


@pytest.mark.anyio
@pytest.mark.each_store
async def test_pruning_again_and_again_leaves_the_secret_and_who_has_signed_out(chat):
    secret = await CredentialStore(chat.runtime).ensure_token_secret()
    await CredentialStore(chat.runtime).sign_out("s1")
    for _ in range(2):
        await chat.wait(days=2)
        await chat.runtime.prune(timedelta(days=1))
    reopened = CredentialStore(chat.runtime)
    assert (await reopened.token_secret(), await reopened.is_signed_out("s1")) == (secret, True)
