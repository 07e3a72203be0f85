"""A word beside a value that could change its meaning gets the value checked or refused. Other words do not."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from flowkit.authoring.locales import languages, parse_locale
from flowkit.authoring.slots import Kind
from tests.understanding.readers.outcomes import NOW, Checked, Refused, outcome

FOREIGN, ZONE, UNIT = Refused("other_currency"), Refused("other_zone"), Refused("other_unit")
YEAR, EMAIL = Refused("need_year"), Refused("need_whole_email")


@pytest.mark.parametrize(
    ("locale", "question", "wording", "text", "result"),
    [
        ("en", "How many dollars?", "", "50 euros", FOREIGN),
        ("en", "How much (in $)?", "", "£50", FOREIGN),
        ("en", "How much?", "Send ${{ amount }}?", "€50", FOREIGN),
        ("en", "How much?", "Send ${{ amount }}?", "$50 CAD", FOREIGN),
        ("en", "How much?", "Send ${{ amount }}?", "CAD $50", FOREIGN),
        ("en", "How much?", "Send ${{ amount }}?", "50 Canadian dollars", FOREIGN),
        ("en", "How much?", "Send ${{ amount }}?", "A$50", FOREIGN),
        ("en", "How much?", "Send ${{ amount }}?", "a $50 refund", 50),
        ("en", "How much?", "Send ${{ amount }}?", "50 in euros", FOREIGN),
        ("en", "How much?", "Send ${{ amount }}?", "50 pesos", FOREIGN),
        ("en", "How much?", "Send ${{ amount }}?", "80p", FOREIGN),
        ("en", "How much?", "Send ${{ amount }}?", "fifty bucks", 50),
        ("en", "How much?", "Send ${{ amount }}?", "50 USD", 50),
        ("en", "How much?", "Send ${{ amount }}?", "50", 50),
        ("en-CA", "How much?", "Send ${{ amount }}?", "50 CAD", 50),
        ("en-CA", "How much?", "Send ${{ amount }}?", "US$50", FOREIGN),
        ("en", "How much, in euros?", "The fee is $2.", "$50", FOREIGN),
        ("en", "How much?", "Send {{ amount }}?", "50 euros", 50),
        ("es-MX", "¿Cuánto?", "¿Envío ${{ amount }}?", "50 pesos", 50),
        ("es-MX", "¿Cuánto?", "¿Envío ${{ amount }}?", "50 dólares", FOREIGN),
        ("fr", "Combien d'euros ?", "", "50 francs suisses", FOREIGN),
        ("de", "Wie viel Euro?", "", "50,- €", 50),
    ],
)
def test_an_amount_must_be_in_the_currency_that_the_flow_names(locale, question, wording, text, result):
    assert outcome(text, Kind.AMOUNT, question, locale, wording=wording) == result


@pytest.mark.parametrize(
    ("kind", "locale", "question", "text", "result"),
    [
        (Kind.INTEGER, "en", "How many minutes?", "45min", 45),
        (Kind.INTEGER, "en", "How many minutes?", "3 hours", Checked(180)),
        (Kind.INTEGER, "en", "How many minutes?", "1 hour 20 minutes", Checked(80)),
        (Kind.INTEGER, "en", "How many minutes?", "half an hour", Checked(30)),
        (Kind.INTEGER, "en", "How many hours?", "90 minutes", UNIT),
        (Kind.INTEGER, "en", "How many nights?", "a week", Checked(7)),
        (Kind.INTEGER, "en", "How many nights?", "1 week and 3 days", Checked(10)),
        (Kind.INTEGER, "en", "How many nights?", "4 days", 4),
        (Kind.INTEGER, "en", "How many months?", "2 years", Checked(24)),
        (Kind.INTEGER, "en", "Your height in cm?", "5 feet 10", Checked(178)),
        (Kind.INTEGER, "en", "How many dollars?", "$30", 30),
        (Kind.INTEGER, "en", "How many dollars?", "30 euros", FOREIGN),
        (Kind.INTEGER, "en", "How many people?", "2.5", Refused("need_whole_number")),
        (Kind.INTEGER, "en", "How many people?", "3️⃣", 3),
        (Kind.INTEGER, "en", "How many people?", "1️⃣2️⃣", 12),
        (Kind.INTEGER, "en", "How many people?", "🔟", 10),
        (Kind.AMOUNT, "en", "What does it weigh, in kg?", "2.5 kg", Decimal("2.5")),
        (Kind.AMOUNT, "en", "What does it weigh, in kg?", "500g", Checked(Decimal("0.5"))),
        (Kind.AMOUNT, "en", "What does it weigh, in kg?", "10 pounds", Checked(Decimal("4.54"))),
        (Kind.AMOUNT, "en", "What does it weigh, in kg?", "3 litres", UNIT),
        (Kind.AMOUNT, "en", "What percentage?", "12.5%", Decimal("12.5")),
        (Kind.AMOUNT, "en", "How much?", "15 percent", Refused("need_amount")),
        (Kind.AMOUNT, "en", "How much?", "15% of $80", None),
        (Kind.AMOUNT, "en", "How much do you pay in a month?", "$80", 80),
        (Kind.AMOUNT, "en", "How many credits?", "7.5 credits", Decimal("7.5")),
        (Kind.AMOUNT, "de", "Wie viele Tage?", "viereinhalb", Decimal("4.5")),
        (Kind.AMOUNT, "de", "Wie viel?", "eineinhalb Millionen", 1_500_000),
        (Kind.AMOUNT, "es", "¿Cuántas horas?", "dos horas y media", Decimal("2.5")),
        (Kind.INTEGER, "fr", "Combien de jours ?", "deux semaines", Checked(14)),
    ],
)
def test_a_number_is_given_in_the_unit_that_was_asked_for(kind, locale, question, text, result):
    assert outcome(text, kind, question, locale) == result


def test_the_name_of_a_field_can_give_its_unit():
    assert outcome("2 miles", Kind.AMOUNT, "How far?", name="distance_km") == Checked(Decimal("3.22"))
    assert outcome("$900", Kind.AMOUNT, "How much?", name="rent_per_month") == 900


@pytest.mark.parametrize(
    ("kind", "locale", "question", "text", "result"),
    [
        (Kind.AMOUNT, "en", "How much?", "up to $60", Checked(60)),
        (Kind.AMOUNT, "en", "What is your budget?", "up to $60", 60),
        (Kind.AMOUNT, "en", "How much?", "just under 60", Checked(60)),
        (Kind.AMOUNT, "en", "How much?", "at least $60", Checked(60)),
        (Kind.AMOUNT, "en", "How much?", "$60 or more", Checked(60)),
        (Kind.AMOUNT, "en", "How much?", "$60+", Checked(60)),
        (Kind.AMOUNT, "en", "How much?", "$60 each", Checked(60)),
        (Kind.AMOUNT, "en", "How much is the rent?", "$600 a month", 600),
        (Kind.AMOUNT, "en", "How much?", "$60 plus tax", Checked(60)),
        (Kind.AMOUNT, "en", "How much?", "$10 less than last time", Checked(10)),
        (Kind.AMOUNT, "en", "How much?", "about $60", 60),
        (Kind.AMOUNT, "en", "How much?", "send over $60", 60),
        (Kind.AMOUNT, "es", "¿Cuánto?", "más de 60 euros", Checked(60)),
        (Kind.AMOUNT, "fr", "Combien ?", "60 euros par personne", Checked(60)),
        (Kind.AMOUNT, "de", "Wie viel?", "höchstens 60 Euro", Checked(60)),
        (Kind.INTEGER, "en", "How many guests?", "at least 6", Checked(6)),
        (Kind.INTEGER, "en", "How many guests?", "6+", Checked(6)),
        (Kind.INTEGER, "en", "How many guests?", "6 people max", Checked(6)),
        (Kind.INTEGER, "en", "How many guests?", "2 per room", Checked(2)),
        (Kind.INTEGER, "en", "How many guests?", "4 plus a baby", Checked(4)),
        (Kind.INTEGER, "en", "How many doors should the car have?", "at least 4", 4),
        (Kind.INTEGER, "en", "How many guests?", "4 not counting me", Checked(4)),
        (Kind.TIME, "en", "What time?", "5pm plus 30 min", Checked(time(17))),
        (Kind.TIME, "en", "What time?", "5pm plus 2 friends", time(17)),
        (Kind.TIME, "en", "What time?", "in an hour and a quarter", None),
        (Kind.DATE, "en", "Which day?", "June 15 + a week", Checked(date(2026, 6, 15))),
        (Kind.TIME, "en", "What time?", "after 5pm", Checked(time(17))),
        (Kind.TIME, "en", "What time?", "just before noon", Checked(time(12))),
        (Kind.TIME, "en", "What time?", "5pm or later", Checked(time(17))),
        (Kind.TIME, "en", "What is the earliest that suits you?", "after 5pm", time(17)),
        (Kind.TIME, "en", "What time?", "around 5pm", time(17)),
        (Kind.TIME, "de", "Wann?", "nicht vor 17 Uhr", Checked(time(17))),
        (Kind.DATE, "en", "Which day?", "the week of June 15", Checked(date(2026, 6, 15))),
        (Kind.DATE, "en", "Which day?", "June 15 at the earliest", Checked(date(2026, 6, 15))),
        (Kind.DATE, "en", "Which day?", "two days before June 15", date(2026, 6, 13)),
        (Kind.DATETIME, "en", "When?", "tomorrow after 5pm", Checked(NOW.replace(day=2, hour=17))),
    ],
)
def test_a_limit_a_rate_or_a_difference_is_checked_unless_it_was_asked_for(kind, locale, question, text, result):
    assert outcome(text, kind, question, locale) == result


@pytest.mark.parametrize(
    ("locale", "text", "result"),
    [
        ("en", "3pm EST", Checked(time(14))),
        ("en", "3pm (Pacific)", Checked(time(17))),
        ("en", "3pm, I'm on eastern time", Checked(time(14))),
        ("en", "3pm London time", Checked(time(9))),
        ("en", "3pm Hong Kong time", Checked(time(2))),
        ("en", "15:00 UTC", Checked(time(10))),
        ("en", "3pm UTC-3", Checked(time(13))),
        ("en", "15:00 +05:30", Checked(time(4, 30))),
        ("en", "3pm Europe/Paris", Checked(time(8))),
        ("en", "3pm-0700", Checked(time(17))),
        ("en", "3pm IST", ZONE),
        ("en", "3pm SGT", ZONE),
        ("en", "3pm Texas time", ZONE),
        ("en", "3pm your time", ZONE),
        ("en", "3pm CT", time(15)),
        ("en", "3pm Chicago time", time(15)),
        ("en", "3pm local time", time(15)),
        ("en", "3pm my time", time(15)),
        ("en", "3pm, Central Station", time(15)),
        ("es", "a las 15:00 h, hora de Madrid", Checked(time(8))),
        ("fr", "15h heure de Paris", Checked(time(8))),
        ("fr", "15h, c'est bien", time(15)),
        ("de", "15 Uhr MESZ", Checked(time(8))),
    ],
)
def test_a_time_in_another_zone_is_converted_and_checked(locale, text, result):
    assert outcome(text, Kind.TIME, locale=locale) == result


@pytest.mark.parametrize(
    ("text", "day", "hour"),
    [
        ("2026-06-10T01:00:00Z", 9, 20),
        ("2026-06-10T18:00+02:00", 10, 11),
        ("2026-06-10T18:00:00.000-07:00", 10, 20),
        ("June 10 at 8am Tokyo time", 9, 18),
        ("4pm PT tomorrow", 2, 18),
        ("4pm tomorrow PT", 2, 18),
    ],
)
def test_a_moment_in_another_zone_may_fall_on_another_day(text, day, hour):
    assert outcome(text, Kind.DATETIME) == Checked(NOW.replace(day=day, hour=hour))


def test_no_zone_is_converted_into_one_that_is_not_known():
    assert outcome("3pm EST", Kind.TIME, now=datetime(2026, 6, 1, tzinfo=UTC)) == ZONE
    assert outcome("3pm GMT", Kind.TIME, now=datetime(2026, 6, 1, tzinfo=UTC)) == time(15)


@pytest.mark.parametrize(
    ("locale", "name", "question", "text", "result"),
    [
        ("en", "dob", "", "August 12", YEAR),
        ("en", "value", "When were you born?", "8/12", YEAR),
        ("en", "birthday", "", "the 12th", YEAR),
        ("en", "birthDate", "", "40 years ago", YEAR),
        ("en", "dob", "", "8/12/35", date(1935, 8, 12)),
        ("en", "dob", "", "Aug 12, 15", date(2015, 8, 12)),
        ("en", "dob", "", "the twelfth of August ninety one", date(1991, 8, 12)),
        ("en", "dob", "", "August twelfth oh four", date(2004, 8, 12)),
        ("en", "dob", "", "08121991", Checked(date(1991, 8, 12))),
        ("en", "dob", "", "19910812", Checked(date(1991, 8, 12))),
        ("en-GB", "dob", "", "12 08 1991", Checked(date(1991, 8, 12))),
        ("en", "dob", "", "12 de agosto de 1991", Checked(date(1991, 8, 12))),
        ("en", "dob", "", "12 blah 1991", None),
        ("en", "day", "When is the birthday party?", "August 12", date(2026, 8, 12)),
        ("es", "fecha", "¿Fecha de nacimiento?", "12 de agosto", YEAR),
        ("fr", "date_de_naissance", "", "12/08/40", date(1940, 8, 12)),
        ("de", "geburtsdatum", "", "12. 8. 91", date(1991, 8, 12)),
    ],
)
def test_a_birth_date_needs_its_year_and_lies_in_the_past(locale, name, question, text, result):
    assert outcome(text, Kind.DATE, question, locale, name) == result


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("ana silva@example.com", Checked("anasilva@example.com")),
        ("ana. silva@example.com", Checked("ana.silva@example.com")),
        ("ana,silva@example.com", Checked("ana.silva@example.com")),
        ("it's ana_ silva@example.com", Checked("ana_silva@example.com")),
        ("ana dot silva@example.com", Checked("ana.silva@example.com")),
        ("ana 91@example.com", Checked("ana91@example.com")),
        ("ana@example.com. au", Checked("ana@example.com.au")),
        ("ana@mail.example .org", Checked("ana@mail.example.org")),
        ("ana@example.co m", Checked("ana@example.com")),
        ("ana@example.co dot uk", Checked("ana@example.co.uk")),
        ("ana@example.con", Checked("ana@example.com")),
        ("ana@example", EMAIL),
        ("ana@example,com", EMAIL),
        ("@example.com", EMAIL),
        ("Ana Silva as91@example.com", "as91@example.com"),
        ("Ana ana@example.com", "ana@example.com"),
        ("Okay. ana@example.com ok", "ana@example.com"),
        ("use ana@example.com. Thanks", "ana@example.com"),
    ],
)
def test_half_of_an_email_address_is_never_taken(text, result):
    assert outcome(text, Kind.EMAIL) == result


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("415 555 2671, extension 204", Checked("+14155552671")),
        ("415-555-2671x204", Checked("+14155552671")),
        ("415-555-2671 x 9", Checked("+14155552671")),
        ("442079460958", Checked("+442079460958")),
        ("020 7946 0958", Refused("need_whole_phone")),
    ],
)
def test_a_phone_number_with_more_or_less_to_it_is_not_taken(text, result):
    assert outcome(text, Kind.PHONE) == result


@pytest.mark.parametrize("language", languages())
@pytest.mark.parametrize("table", ["numerals", "numbers", "units", "measures", "qualifiers", "currencies", "contacts"])
def test_every_language_has_every_list(language, table):
    assert parse_locale(language).table(table).keys() == parse_locale("en").table(table).keys()


ZIP, POSTCODE = r"^\d{5}$", r"^[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}$"


@pytest.mark.parametrize(
    ("pattern", "text", "result"),
    [
        (ZIP, "18400 Oak Drive, Austin TX 78701", "78701"),
        (ZIP, "18400 N. Oak Ave", None),
        (ZIP, "18400 W 12th St", None),
        (ZIP, "PO Box 18400", None),
        (ZIP, "63101 St Louis", "63101"),
        (POSTCODE, "we left on 22nd May", None),
        (POSTCODE, "call me at 11am", None),
        (POSTCODE, "it is LE2 1ST", "LE21ST"),
    ],
)
def test_a_house_number_or_a_date_is_no_postcode(pattern, text, result):
    assert outcome(text, Kind.PATTERN, name="postcode", pattern=pattern) == result
