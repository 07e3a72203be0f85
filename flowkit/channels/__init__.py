"""Channels connect a runtime to outside services, such as the phone, SMS, a help desk or Slack.

A channel verifies a vendor's request, stores it and acknowledges it. The runtime then runs the turn, and gives the
replies back to the channel to send. Subclass `Channel` to add one of your own.
"""

from flowkit.channels.channel import Channel
from flowkit.channels.requests import Request, Response
from flowkit.state.errors import RetryLater, Undeliverable

__all__ = ["Channel", "Request", "Response", "RetryLater", "Undeliverable"]
