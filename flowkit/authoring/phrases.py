"""Renders the bot's built-in sentences, from the `[phrases]` table of a language file or an agent's overrides."""

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache

from flowkit.authoring.locales import Locale, parse_locale
from flowkit.authoring.templates import Template, Text
from flowkit.state.errors import FlowError, suggest

_ENGLISH = Locale("en", "US")

HANDOFF_TO_HUMAN_MESSAGE: str = _ENGLISH.table("phrases")["handoff"]
HELD_FOR_HUMAN_MESSAGE: str = _ENGLISH.table("phrases")["held"]


class Phrases:
    def __init__(self, overrides: Mapping[str, Text]) -> None:
        self.overrides = {key: _override(key, text) for key, text in overrides.items()}

    def __contains__(self, key: str) -> bool:
        return key in _ENGLISH.table("phrases")

    def render(self, key: str, locale: Locale, now: datetime, values: Mapping[str, object]) -> str:
        template = self.overrides.get(key)
        if template is None or not template.covers(locale):
            template = _built_in(locale.language, key)
        return template.render(values, locale, now)


@lru_cache(maxsize=1024)
def _built_in(language: str, key: str) -> Template:
    return Template(parse_locale(language).table("phrases")[key])


def _override(key: str, text: Text) -> Template:
    if key not in (known := _ENGLISH.table("phrases")):
        raise FlowError(f"there is no phrase {key!r}. {suggest(str(key), known)}")
    template, allowed = Template(text), _built_in("en", key).names
    for name in template.names - allowed:
        raise FlowError(f"the phrase {key!r} uses {name!r}, which it is not given. {suggest(name, allowed)}")
    return template
