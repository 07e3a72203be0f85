"""Defines the base class of Twilio's channels, which checks signatures, and builds TwiML, Twilio's XML replies."""

import base64
import hmac
import re
from collections.abc import Iterator
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, tostring

from flowkit.channels import settings
from flowkit.channels.channel import Channel, require_httpx
from flowkit.channels.requests import Request, Response, form_fields, same_signature

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}


class TwilioChannel(Channel):
    def __init__(self, auth_token: str | None, signing_key: str | None, public_url: str | None) -> None:
        require_httpx()
        self._token = settings.required(auth_token, "TWILIO_AUTH_TOKEN", "the auth token in Twilio's console")
        self._signing_key = settings.optional(signing_key, "TWILIO_SIGNING_KEY")
        self._public = settings.base_url(public_url, "FLOWKIT_PUBLIC_URL")

    def verify(self, request: Request) -> bool:
        return self._signed_url(request) is not None

    def _own_url(self, request: Request) -> str:
        """Return the URL at which Twilio reaches this channel, as a verified request shows it."""
        return (self._signed_url(request) or "").partition("?")[0].removesuffix(request.path)

    def _signed_url(self, request: Request) -> str | None:
        signature = request.headers.get("x-twilio-signature", "")
        fields = "".join(name + value for name, value in sorted(set(form_fields(request.body))))
        shared = request.headers.get("x-twilio-webhooks-signature-settings", "").upper()
        key, algorithm = self._signing_key if shared else self._token, "sha256" if "SHA256" in shared else "sha1"
        if not (key and signature):
            return None
        for url in self._urls(request):
            digest = hmac.digest(key.encode(), (url + fields).encode(errors="replace"), algorithm)
            if same_signature(signature, base64.b64encode(digest).decode()):
                return url
        return None

    def _urls(self, request: Request) -> Iterator[str]:
        """Yield the URLs that Twilio may have called. Forging a header gains nothing, as the URL must be signed."""
        seen = urlsplit(request.url)
        host, prefix = (
            request.headers.get(f"x-forwarded-{name}", "").partition(",")[0].strip() for name in ("host", "prefix")
        )
        if self._public:
            bases = [f"{self._public}/channels/{self.name}{request.path}"]
        else:
            bases = [f"{scheme}://{host or seen.netloc}{prefix.rstrip('/')}{seen.path}" for scheme in ("https", "http")]
        for base in bases:
            scheme, _, rest = base.partition("://")
            scheme = scheme.replace("http", "ws") if seen.scheme.startswith("ws") else scheme
            place, slash, path = rest.partition("/")
            bare = re.sub(r":\d+$", "", place)
            for one in dict.fromkeys((place, bare, f"{bare}:{_PORTS[scheme.lower()]}")):
                yield f"{scheme}://{one}{slash}{path}{'?' if seen.query else ''}{seen.query}"


def verb(name: str, *content: Element | str, **attributes: str) -> Element:
    element = Element(name, {key: _NOT_XML.sub(" ", value) for key, value in attributes.items()})
    element.text = _NOT_XML.sub(" ", "".join(part for part in content if isinstance(part, str)))
    element.extend([part for part in content if isinstance(part, Element)])
    return element


def twiml(*verbs: Element) -> Response:
    return Response(tostring(verb("Response", *verbs), encoding="unicode"), "text/xml")
