"""What a search by keywords alone finds for a word that is written another way."""

import pytest

from builder.knowledge.excerpts import excerpts
from builder.knowledge.models import Index
from builder.knowledge.query_terms import MAX_TERMS, query_terms, stop_terms
from builder.knowledge.scope import scope_of
from builder.knowledge.search import search
from builder.knowledge.search_terms import terms
from tests.support.factories import document

ENGLISH = [
    "The guarantee lasts two years from the day of purchase.",
    "The trial period is thirty days.",
    "Parcels are received on weekdays.",
    "Gift cards never expire.",
    "Plant care: water weekly.",
    "Accommodation is booked by the university.",
    "Corporate discounts, important arrangements.",
    "Part XK-4471 and the zinc die casting ship with invoice 20417.",
]
GERMAN = [
    "Die Kündigungsfrist beträgt drei Monate zum Quartalsende.",
    "Die Frist für die Abgabe der Belege endet am zehnten Tag.",
    "Der Urlaubsanspruch beträgt dreißig Tage im Jahr.",
    "Reisekostenabrechnungen prüft die Buchhaltung.",
    "Im Urlaub bleibt das Diensthandy ausgeschaltet.",
    "Der Vertrag über die Miete liegt im Büro.",
]
TRADITIONAL = [
    "發票遺失可以補發。",
    "頭髮染色需要預約。",
    "餅乾放在櫃子裡。",
    "幹部名單已經公佈。",
    "軟體每週更新。",
]
SIMPLIFIED = [
    "发票遗失可以补发。",
    "头发染色需要预约。",
    "饼干放在柜子里。",
    "干部名单已经公布。",
    "软件每周更新。",
]
# A short text, and words of it in other forms.
FORMS = {
    "arabic": ("يستلم الموظفون الرواتب شهريا", "موظف"),
    "armenian": ("Գրքերը վերադարձվում են գրադարան", "գրադարանում"),
    "basque": ("Liburua astelehenean itzuli", "liburuaren"),
    "catalan": ("Les comandes arriben aviat", "comanda"),
    "czech": ("Smlouvy podepisuje ředitel", "smlouvou"),
    "danish": ("Cyklerne står bag bygningen", "bygninger"),
    "dutch": ("Huizen worden jaarlijks geschilderd", "huis"),
    "esperanto": ("Libroj atendas vin", "libron"),
    "estonian": ("Raamatud tagastatakse esmaspäeval", "raamatute"),
    "finnish": ("Sopimuksessa mainitaan irtisanominen", "sopimuksen"),
    "french": ("Les chevaux sont nourris à midi", "cheval"),
    "german": ("Ältere Bücher bitte zurückgeben", "Buch"),
    "greek": ("Οι λογαριασμοί πληρώνονται μηνιαία", "λογαριασμός"),
    "hindi": ("किताबें सोमवार को लौटाएँ", "किताबों"),
    "hungarian": ("Szerződéseket hétfőn kötünk", "szerződés"),
    "indonesian": ("Pembayaran dilakukan setiap bulan", "membayar"),
    "irish": ("Tá an bhialann dúnta", "bialann"),
    "italian": ("Fatture emesse ogni mese", "fattura"),
    "lithuanian": ("Sutartys pasirašomos pirmadienį", "sutarties"),
    "nepali": ("विद्यार्थीहरू बिहान आउँछन्", "विद्यार्थी"),
    "norwegian": ("Regningene betales hver måned", "regning"),
    "persian": ("کتابها را برگردانید", "کتاب"),
    "polish": ("Faktury wystawiamy co miesiąc", "fakturami"),
    "portuguese": ("Devoluções aceitas até sexta", "devolução"),
    "romanian": ("Contractele se semnează luni", "contractului"),
    "russian": ("Договоры подписывает директор", "договора"),
    "serbian": ("Рачуни стижу поштом", "рачунима"),
    "spanish": ("Reembolsamos gastos cada viernes", "reembolso"),
    "swedish": ("Bilarna parkeras bakom huset", "bil"),
    "tamil": ("புத்தகங்கள் திங்கள் வரும்", "புத்தகம்"),
    "turkish": ("Kitapları pazartesi getirin", "kitabı"),
}


class Library:
    """Some texts, each a file."""

    def __init__(self, owner, texts):
        self.ids = [document(owner, "a.txt", text).pk for text in texts]

    @property
    def scope(self):
        return scope_of(self.ids, Index.get())

    def find(self, query):
        return [hit.passage.text for hit in search(self.ids, query)]

    def forms(self, query):
        return {form for term in query_terms(self.scope, query) for form in term.forms}


@pytest.mark.parametrize(
    ("texts", "queries"), [(TRADITIONAL, SIMPLIFIED), (SIMPLIFIED, TRADITIONAL)]
)
def test_each_chinese_script_finds_the_other(owner, texts, queries):
    library = Library(owner, texts)
    assert [library.find(query[:2])[0] for query in queries] == texts


def test_characters_that_are_simplified_alike_stay_apart(owner):
    library = Library(owner, TRADITIONAL)
    assert library.find("髮") == [TRADITIONAL[1]]
    assert library.find("乾") == [TRADITIONAL[2]]


def test_the_script_of_the_query_comes_first(owner):
    library = Library(owner, [TRADITIONAL[0], SIMPLIFIED[0]])
    assert library.find("发票") == [SIMPLIFIED[0], TRADITIONAL[0]]
    assert library.find("發票") == [TRADITIONAL[0], SIMPLIFIED[0]]


def test_the_word_of_the_other_region_is_found(owner):
    assert Library(owner, ["滑鼠沒電了。", "鍵盤壞了。"]).find("鼠标")[0] == "滑鼠沒電了。"
    assert Library(owner, ["打印机坏了。", "键盘坏了。"]).forms("印表機") >= {"打印", "印机"}


def test_japanese_is_not_taken_for_chinese(owner):
    library = Library(owner, ["机の上に置いてください。", "機械を止めてください。"])
    assert library.find("机") == ["机の上に置いてください。"]
    assert Library(owner, ["飞机晚点。"]).find("機の") == []


@pytest.mark.parametrize("language", FORMS)
def test_another_form_of_a_word_is_found_in_a_short_file(owner, monkeypatch, language):
    monkeypatch.setattr("builder.knowledge.matching.matcher.corrections", lambda *_: {})
    text, query = FORMS[language]
    assert Library(owner, [text]).find(query) == [text]


def test_word_forms_are_found_in_a_library_of_many_languages(owner):
    library = Library(owner, ENGLISH + [text for text, _query in FORMS.values()])
    missed = [query for text, query in FORMS.values() if text not in library.find(query)[:2]]
    assert not missed


def test_word_forms_are_found_in_the_second_language_of_a_file(owner):
    german = "Die Bücher sind bis zum Montag an der Theke, und wir geben sie nicht mit auf den Weg."
    library = Library(owner, [" ".join([*ENGLISH, german])])
    assert "bucher" in library.forms("Buch")


@pytest.mark.parametrize(
    ("text", "query"),
    [("Işık ayarı", "ışık"), ("Łódź Fabryczna", "lodz"), ("Zwei Bücher", "Buecher")],
)
def test_a_word_is_found_without_its_special_letters(owner, text, query):
    assert Library(owner, [text]).find(query) == [text]


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("Frist für die Kündigung", 0),
        ("Kündigungen", 0),
        ("Anspruch auf Urlaub", 2),
        ("Kosten", 3),
        ("Abrechnung der Reise", 3),
        ("Handy", 4),
        ("Mietvertrag", 5),
        ("Abgabefristen", 1),
        ("Belegnummer", 1),
    ],
)
def test_a_compound_and_its_parts_find_each_other(owner, query, place):
    assert Library(owner, GERMAN + ENGLISH).find(query)[0] == GERMAN[place]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("De opzegtermijn is drie maanden.", "termijn"),
        ("Uppsägningstiden är tre månader.", "tid för uppsägning"),
        ("Työsopimus allekirjoitetaan maanantaina.", "sopimus"),
        ("Het contract voor de huur ligt klaar.", "huurcontract"),
    ],
)
def test_compounds_of_other_languages_are_found(owner, text, query):
    assert Library(owner, [text, *ENGLISH]).find(query)[0] == text


@pytest.mark.parametrize(
    ("exact", "guessed", "query"),
    [
        ("Die Bücher sind da.", "Das Buch ist da.", "Bücher"),
        ("Die Frist ist lang.", "Die Kündigungsfrist ist lang.", "Frist"),
        ("Der Mietvertrag ist da.", "Vertrag und Miete da.", "Mietvertrag"),
    ],
)
def test_the_exact_form_comes_first(owner, exact, guessed, query):
    assert Library(owner, [guessed, exact]).find(query) == [exact, guessed]


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("garantee period", 0),
        ("guarrantee", 0),
        ("guarentee", 0),
        ("gaurantee", 0),
        ("huarantee", 0),
        ("acomodation", 5),
        ("accommodatoin", 5),
        ("universty", 5),
        ("recieving", 2),
        ("parcles", 2),
        ("znic", 7),
    ],
)
def test_a_mistyped_word_is_found(owner, query, place):
    assert Library(owner, ENGLISH).find(query)[0] == ENGLISH[place]


def test_a_mistyped_word_is_found_in_other_languages(owner):
    library = Library(owner, [*GERMAN, FORMS["russian"][0]])
    assert library.find("Kündigungsfirst") == [GERMAN[0]]
    assert library.find("диретор") == [FORMS["russian"][0]]


def test_a_word_that_the_files_hold_is_not_corrected(owner):
    texts = ["The hostel is closed.", "The hotels are open."]
    assert Library(owner, texts).find("hotel") == [texts[1]]


@pytest.mark.parametrize(
    "query", ["20471", "XK4417", "parcles_7", "parcles.txt", "TRIAD", "x3parcels"]
)
def test_numbers_ids_and_abbreviations_are_not_corrected(owner, query):
    assert Library(owner, ENGLISH).find(query) == []


@pytest.mark.parametrize("query", ["car", "rate", "port", "range", "week end", "carpet", "fears"])
def test_english_words_do_not_match_by_their_pieces(owner, query):
    found = Library(owner, [text for text in ENGLISH if "weekly" not in text]).find(query)
    assert found == []


@pytest.mark.parametrize("query", ["data", "What is the data?", "healthcare"])
def test_foreign_names_in_one_file_make_no_forms_of_english_words(owner, query):
    english = "The date of the data is with healthcare, health and care."
    library = Library(owner, [english, f"{english} Van der Berg en de la Rue, et il che di het."])
    assert library.forms(query) == set(terms(query))


@pytest.mark.parametrize("query", ["car", "rate", "plan"])
def test_a_short_english_file_is_not_taken_for_dutch(owner, query):
    texts = [ENGLISH[0], "Corporate plant care is included in every price per night."]
    assert Library(owner, texts).find(query) == []


def test_files_out_of_scope_give_no_form_and_hold_no_word(owner):
    library = Library(owner, ENGLISH)
    query = "garantee Frist Buch 发票 zeppelim"
    before = query_terms(library.scope, query)
    Library(owner, ["garantee zeppelin", *GERMAN, *TRADITIONAL, FORMS["german"][0]])
    library.ids.append(document(owner, "b.txt", "1").pk)
    assert query_terms(library.scope, query) == before


def test_function_words_are_those_of_the_language_at_hand(owner):
    english, german = Library(owner, ENGLISH).scope, Library(owner, GERMAN).scope
    assert stop_terms(german, "Frist für die Kündigung") == {"fur", "die"}
    assert stop_terms(english, "die casting") == set()
    assert stop_terms(english, "What is the IT budget?") == {"what", "is", "the"}


def test_a_long_query_has_few_terms_and_each_once(owner):
    query = "Mietvertrag Miete " + " ".join(f"w{number}" for number in range(400))
    texts = [term.text for term in query_terms(Library(owner, GERMAN).scope, query)]
    assert texts[:3] == ["mietvertrag", "miet", "vertrag"]
    assert len(set(texts)) == len(texts) == MAX_TERMS


@pytest.mark.parametrize(
    ("sentences", "query", "place"),
    [(GERMAN, "Anspruch", 2), (ENGLISH, "acomodation", 5), (TRADITIONAL * 2, "干部", 3)],
)
def test_an_excerpt_is_of_the_sentence_that_matched(sentences, query, place):
    [excerpt] = excerpts([" ".join(sentences)], query, [20])
    assert sentences[place] in excerpt
