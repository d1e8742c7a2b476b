import phonenumbers
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.data.redaction import redact as redaction
from earlyrisk.data.redaction.redact import common_words, redact

NAMES = ["Ana García", "~ Íñigo", "Mum ❤️", "王小明", "+34 600 11 22 33", "bea_x", "Will", "Hope"]
NAMES += ["Sol", "Me", "A", "María de la Cruz", "Rose Park", "Don", "妈妈", "同事李美玲", "Link"]
NAMES += ["", "🌸", "(.*", "TomásRuiz92"]

IDENTIFIERS = {
    "[user]": "@a_x|@a.x|＠ana|u/some-one|/u/some_one|@34600112233|@\u2068~Eva Gil\u2069|@2cool",
    "[email]": "a.b+c@example.org|josé@correo.example.es|12345678@qq.example|mailto:a@example.com",
    "[link]": "https://example.org/a?b=1&c=@d#e|HTTP://EXAMPLE.ORG|www.example.de|example.com|"
    "t.me/someone|https://example.org/wiki/A_(b)|blog.example.co.uk/me|example.com/u/someone",
    "[phone]": "+34 600 11 22 33|+1 (202) 555-0143|(202) 555-0143|202-555-0143|202.555.0143|"
    "1-800-555-0199|0034 600112233|07700 900123|020 7946 0958|"
    "+44 (0)20 7946 0958|0491 570 156|"
    "600112233|600 112 233|600 11 22 33|91 123 45 67|(+34) 600112233|55 1234 5678|11 2345-6789|"
    "13800138000|138 0013 8000|138-0013-8000|010-12345678|0912-345-678|(02) 2345-6789|9123 4567|"
    "１３８００１３８０００|＋８６　１３８００１３８０００|+1\u00a0202\u2011555\u20110143|"
    "0171/2345678|0171 / 234 56 78|(11) 91234-5678|06.12.34.56.78|"
    "९८७६५४३२१०|+٩٦٦ ٥٠ ١٢٣ ٤٥٦٧|650 720 810|"
    "０９０ー１２３４ー５６７８|212—555—0187|212·555·0187|555_123_4567|212・555・0187",
    "[number]": "555-0143|555 0143|1234567|123-45-6789|123 45 6789|2345 6789 0123|12.345.678-5|"
    "85.07.30-033.61|12.345.678/0001-95|٢٣٤٥ ٦٧٨٩ ٠١٢٣|๑๒๓๔๕๖๗๘๙๐๑๒๓|40.712812",
    "[card]": "4111 1111 1111 1111|4111-1111-1111-1111|5555555555554444|3782 822463 10005",
}
PAIRS = [(text, mark) for mark, some in IDENTIFIERS.items() for text in some.split("|")]
SIGNAL = (
    "2024-03-15|15/03/2024|01.02.2024 10:30|05-03-24 1200|20240315|2019-2020|03:15|0800-1700|"
    "2024-03-15 21:05:09|52.5 kg|65 64 63 62 61|120 118 117|1200 1500 1300 1400|800-1200|"
    "2500-3000|2000 1800 1500 1250|650 720 810 kcal|$1,234,567.89|1.200.000 €|600.000.000|"
    "$12345678|10000000|3.14159265|+2 kg|988|12345步|amig@s|f@t|@5pm|@ home|and/or|you/they|"
    "r/depression|tired.So tired|e.g. this|i.e./or not|awww.so cute|[deleted]|24/7|5'4\" 110lbs|"
    "52.5 52.1 51.8 51.9|120/80 130/85|10.30-11.30|5 10 15 20 25|1 2 3 4 5 6 7 8|2019 2020 2021|"
    "12/03-15/03|2024-03-15T21:05:09.123456+02:00|25 170 65|180 178 175|25/50/100/200 mg|"
    "37.5 75 150 225 mg|1.234.567 €|٢٠٢٤/٠٣/١٥|(2019-2020)|12 2024-03-15|9:00-17:00 10:00-18:00|"
    "0930-1745|1200-1375|1990 - 2005|1500000|2020/21 31|6100 2200|52·5 52·1 51·8|1_000_000|"
    "2019—2020|a hotel 1200 1500|call 2024-03-15"
)


def redacted(text, names=()):
    return redact(pl.Series([text]), names).item()


@pytest.mark.parametrize("around", ["{}", "try {}, ok?", "({})", "找{}，好吗", "{0}, {0}\n{0}."])
def test_identifiers_are_replaced(around):
    found = redact(pl.Series([around.format(text) for text, _ in PAIRS]))
    assert dict(zip(PAIRS, found, strict=True)) == {pair: around.format(pair[1]) for pair in PAIRS}


@pytest.mark.parametrize("around", ["{}", "it was {} today"])
def test_amounts_dates_and_words_stay(around):
    texts = [around.format(text) for text in SIGNAL.split("|")]
    assert redact(pl.Series(texts), NAMES).to_list() == texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see [my diary](https://example.org/a_(b)) now", "see my diary [link] now"),
        ("看https://example.org/a很难过", "看[link]很难过"),
        ("tel 6100 2200, call me on 6100 2200", "tel [phone], call me on [phone]"),
        ("我的电话是6100 2200", "我的电话是[phone]"),
        ("2024-03-15 600 11 22 33", "2024-03-15 [phone]"),
        ("1.13800138000, 2.+34600112233", "[number], 2.[phone]"),
        ("600112233/600112234,600112235", "[card],[phone]"),
        ("600112233 10:30, 0475 12.10.56", "[phone] 10:30, [phone]"),
        ("Ana García's here. GARCIA, ana, Anaaa!", "[name]'s here. [name], [name], [name]!"),
        ("mañana banana Anabel", "mañana banana Anabel"),
        ("inigo, I\u0301n\u0303igo and #anagarcia", "[name], [name] and #[name]"),
        ("bea_x marks the x", "[name] marks the x"),
        ("tomas, tomasruiz92 is 92", "[name], [name] is 92"),
        ("Will you come? I will. I hope so. Hope you do", None),
        ("I WILL NOT GO. Don't. A day with my mum", None),
        ("Me siento mal, me quema el sol de la tarde", None),
        ("Will said so to Hope and Sol", "[name] said so to [name] and [name]"),
        ("Mum rang at will's", "[name] rang at [name]'s"),
        ("maria de la cruz met rose park in the park", "[name] met [name] in the park"),
        (
            "我和王小明说，小明和王老师不在，明天找Ana吧",
            "我和[name]说，[name]和[name]不在，明天找[name]吧",
        ),
        ("妈妈说美玲和同事来了", "妈妈说[name]和同事来了"),
        ("ask Link for example.com", "ask [name] for [link]"),
    ],
)
def test_a_text_among_contacts(text, expected):
    assert redacted(text, NAMES) == (expected or text)


@pytest.mark.parametrize("form", ["E164", "INTERNATIONAL", "NATIONAL"])
def test_no_digit_of_any_countrys_phone_number_stays(form):
    examples = [
        phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
        for region in sorted(phonenumbers.SUPPORTED_REGIONS)
    ]
    layout = getattr(phonenumbers.PhoneNumberFormat, form)
    written = [phonenumbers.format_number(number, layout) for number in examples if number]
    texts = pl.Series([f"Ring {text} or {text} {text}." for text in written])
    texts = texts.filter(pl.Series(written).str.count_matches(r"\d") > 7)
    assert len(texts) > 150
    assert texts.filter(redact(texts).str.contains(r"\d")).to_list() == []


@pytest.mark.parametrize("zero", "0０٠۰०০๐")
@pytest.mark.parametrize(
    "number", ["0501234567", "123.456.789-09", "(11) 91234-5678", "2024-03-15"]
)
def test_digits_of_any_script_are_read_alike(zero, number):
    digits = {ord("0") + value: ord(zero) + value for value in range(10)}
    expected = redacted(number)
    assert (expected == number) == (number == "2024-03-15")
    assert redacted(number.translate(digits)) == expected.translate(digits)


def test_blanks_blocks_and_the_input_are_kept(monkeypatch):
    monkeypatch.setattr(redaction, "_POSTS_AT_ONCE", 2)
    texts = pl.Series("text", ["Ana", None, "", " ", "@eva_g"])
    found = redact(texts, NAMES)
    assert (found.name, found.to_list()) == ("text", ["[name]", None, "", " ", "[user]"])
    assert texts[0] == "Ana"
    assert redact(texts.clear(), NAMES).to_list() == []
    assert redact(pl.Series([None]), NAMES).to_list() == [None]


PIECES = [*(text for text, _ in PAIRS), *SIGNAL.split("|"), *NAMES, *IDENTIFIERS, "WILL", "you"]
TEXTS = st.lists(
    st.sampled_from(PIECES) | st.text(" .@/[]()'-_\n+01as", max_size=3) | st.text(max_size=3),
    max_size=8,
).map("".join)
FEW = settings(max_examples=20)


@FEW
@given(st.lists(TEXTS, min_size=20, max_size=40), st.lists(TEXTS, max_size=3))
def test_twice_is_as_once_and_company_changes_nothing(texts, names):
    once = redact(pl.Series(texts), NAMES + names)
    assert redact(once, NAMES + names).to_list() == once.to_list()
    assert redact(pl.Series(texts[::-1]), NAMES + names).to_list() == once.to_list()[::-1]


@FEW
@given(
    st.text("bcéñøжß", min_size=4, max_size=9), st.sampled_from(["", " ", "，", "的", "'s", "_"])
)
def test_a_rare_name_never_survives(name, gap):
    texts = pl.Series([f"so,{form}{gap}" for form in (name, name.capitalize())])
    assert redact(texts, [f"~ {name} Zzyzx 🌸"]).to_list() == [f"so,[name]{gap}"] * 2


@FEW
@given(
    st.lists(
        st.text(st.characters(exclude_characters="@＠./\u2068", exclude_categories=["N", "Cs"]))
    )
)
def test_a_text_with_nothing_to_find_is_unchanged(texts):
    assert redact(pl.Series(texts, dtype=pl.String), ["Zzyzx", "A"]).to_list() == texts


def test_a_word_that_many_write_in_lower_case_outlives_one_contacts_name():
    names = ["Quilting Circle", "Ximena Zubiri", "Oihana"]
    texts = pl.Series(["so much quilting with oihana. Quilting with Ximena"] * 6 + ["a zubiri"])
    common = common_words(texts, pl.Series(list("abcdefg")), names)
    assert common == {"quilting"}
    said = pl.Series(["quilting with ximena and oihana at the quilting circle"])
    assert redact(said, names, common)[0] == "quilting with [name] and [name] at the [name]"
    assert not common_words(texts, pl.Series(list("aaabbbc")), names)
