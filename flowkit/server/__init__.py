"""A runtime on the network: HTTP, SSE, WebSocket, AG-UI and MCP. It needs the `server` extra.

Every request passes `gate`, which finds its caller and enforces the limits. Routes only translate to `Runtime` calls.
"""

from flowkit.state.errors import MissingExtra

try:
    from flowkit.server.app import create_app
    from flowkit.server.callers import Caller
    from flowkit.server.limits import Limits
    from flowkit.server.tokens import customer_token
except ModuleNotFoundError:
    raise MissingExtra("the server", "server") from None

__all__ = ["Caller", "Limits", "create_app", "customer_token"]
