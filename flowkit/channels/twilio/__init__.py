"""Twilio's channels carry text messages by SMS and WhatsApp, and phone calls by ConversationRelay.

They share the base class in `base`, which checks Twilio's signature.
"""

from flowkit.channels.twilio.messaging import SMS, WhatsApp
from flowkit.channels.twilio.relay import ConversationRelay

__all__ = ["SMS", "ConversationRelay", "WhatsApp"]
