from dataclasses import replace

from flowkit.authoring.locales import parse_locale
from flowkit.authoring.slots import Kind, Option, Slot
from flowkit.authoring.translations import Translations

SPANISH, FRENCH = parse_locale("es"), parse_locale("fr")
REASON = Slot("reason", Kind.CHOICE, label="reason", options=(Option("late", "late"),))


def test_a_slot_is_translated_once_for_each_language():
    translations = Translations({"late": {"es": "tarde", "fr": "en retard"}})
    spanish = translations.into(SPANISH).slot(REASON)
    assert translations.into(SPANISH).slot(REASON) is spanish
    assert spanish.options[0].label == "tarde"
    assert translations.into(FRENCH).slot(REASON).options[0].label == "en retard"


def test_a_short_lived_slot_never_gets_the_translation_of_another():
    glossary = Translations({"field {n}": {"es": "campo {n}"}}).into(SPANISH)
    labels = [glossary.slot(replace(REASON, label=f"field {n}")).label for n in range(50)]
    assert labels == [f"campo {n}" for n in range(50)]
