"""What the server keeps in the store, so that every process knows it and a restart does not lose it."""

import secrets

from flowkit.runtime.host import Host
from flowkit.runtime.runtime import Runtime, host_for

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
        self._secret = self._secret or await self._host.recall(_TOKEN_SECRET)
        return self._secret.encode() if self._secret else None

    async def ensure_token_secret(self) -> bytes:
        """Make the secret on first use. The lease keeps two processes from each making their own."""
        while (secret := await self.token_secret()) is None:
            async with self._host.locked(_OWNER):
                if await self._host.recall(_TOKEN_SECRET) is None:
                    await self._host.remember(_OWNER, _TOKEN_SECRET, secrets.token_hex(32))
        return secret

    async def sign_out(self, session_id: str) -> None:
        await self._host.remember(_OWNER, _SIGNED_OUT + session_id, "true")

    async def is_signed_out(self, session_id: str) -> bool:
        return await self._host.recall(_SIGNED_OUT + session_id) is not None

    @property
    def _host(self) -> Host:
        host = host_for(self._runtime)
        host.require_open()
        return host
