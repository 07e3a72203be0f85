"""The server puts a runtime on the network, over HTTP, SSE, WebSocket, AG-UI and MCP. It needs the `server` extra.

Every request passes `middleware`, which authenticates it and enforces the limits. Routes then only translate requests
to `Runtime` calls, and `context` decides what each caller may reach.
"""

from flowkit.state.errors import MissingExtra

try:
    from flowkit.server.app import create_app
    from flowkit.server.credentials import Caller, customer_token
    from flowkit.server.limits import Limits
except ModuleNotFoundError:
    raise MissingExtra("the server", "server") from None

__all__ = ["Caller", "Limits", "create_app", "customer_token"]
