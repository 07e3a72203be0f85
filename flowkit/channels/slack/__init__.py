"""The Slack channel is for staff only. Each interrupt is shown as one message with buttons.

The thread under a hold's message mirrors the conversation, and replies in it go to the customer.
"""

from flowkit.channels.slack.app import Slack

__all__ = ["Slack"]
