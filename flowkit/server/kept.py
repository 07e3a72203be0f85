"""What the server keeps in the store, so that every process knows it and a restart does not lose it."""

import secrets

from flowkit.runtime.queue import take_lease
from flowkit.runtime.runtime import Runtime, core_of
from flowkit.state.errors import NotReady
from flowkit.state.store import Store

_OWNER = ""
"""No conversation can have this id, so neither `forget` nor `prune` erases these rows."""
_TOKEN_SECRET = "/server/token-secret"
_SIGNED_OUT = "/server/signed-out/"


class Kept:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._secret: str | None = None

    async def token_secret(self) -> bytes | None:
        """Return None if no process has needed one yet."""
        self._secret = self._secret or await self._store.recall(_TOKEN_SECRET)
        return self._secret.encode() if self._secret else None

    async def ensure_token_secret(self) -> bytes:
        """Make the secret on first use. The lease keeps two processes from each making their own."""
        while (secret := await self.token_secret()) is None:
            store = self._store
            lease, _ = await take_lease(store, _OWNER)
            assert lease
            try:
                if await store.recall(_TOKEN_SECRET) is None:
                    await store.remember(_OWNER, _TOKEN_SECRET, secrets.token_hex(32))
            finally:
                await store.release(lease)
        return secret

    async def sign_out(self, session_id: str) -> None:
        await self._store.remember(_OWNER, _SIGNED_OUT + session_id, "true")

    async def is_signed_out(self, session_id: str) -> bool:
        return await self._store.recall(_SIGNED_OUT + session_id) is not None

    @property
    def _store(self) -> Store:
        if not (core := core_of(self._runtime)).is_open:
            raise NotReady("this runtime is not open. Use it inside `async with Runtime(…) as runtime:`.")
        return core.store
