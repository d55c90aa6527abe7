import json
import zipfile
from io import BytesIO

import pytest

from builder.knowledge import formats
from builder.knowledge.normalize import clean
from builder.knowledge.search_terms import terms
from tests.support import sample_files
from tests.support.reading import refusal, text
from tests.support.scans import needs_ocr


def test_other_formats_under_office_names_are_read_or_refused(read):
    message = (
        'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\n'
        "Content-Type: text/html; charset=UTF-8\nContent-Transfer-Encoding: quoted-printable\n\n"
        "<html><p>Caf=C3=A9 ret=\nurns</p></html>\n--b--"
    )
    assert text(read("a.doc", message)) == "Café returns"
    book = '<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Table>'
    assert refusal(read, "a.xls", book) == "office_xml"


def test_an_xls_file_that_is_really_a_page_or_a_csv_is_read(read):
    assert "| 1 | 2 |" in text(read("a.xls", "<table><tr><td>a<td>b<tr><td>1<td>2</table>"))
    assert text(read("a.xls", "a\tb\n1\t2")) == "| a | b |\n| 1 | 2 |"


def test_json_and_code_are_text(read):
    assert text(read("a.json", json.dumps({"名": "台灯", "n": 1.10}))) == '{"名": "台灯", "n": 1.1}'
    assert text(read("Makefile", "all:\n\tcc a.c")) == "all:\n\tcc a.c"
    assert refusal(read, "a.exe", bytes(range(256)) * 9) == "unsupported"


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("退货请联系客服，运费由本店承担。", "gbk"),
        ("退貨請聯絡客服，運費由本店負擔。", "big5"),
        ("返品は商品到着後にお願いします。", "shift_jis"),
        ("Die Größe kostet 15,50 € – schön.", "cp1252"),
    ],
)
def test_a_short_text_in_an_old_encoding_is_read(read, words, encoding):
    assert text(read("a.txt", words.encode(encoding))) == words


def test_look_alikes_become_the_characters_that_a_reader_sees():
    assert clean("⻓⾦⻛ ﬁne\0 e\u0301 co\xadop") == "长金风 fine é coop"


def test_vowel_signs_do_not_cut_a_word():
    assert terms("किताब हिन्दी। كِتاب") == ["किताब", "हिन्दी", "كتاب"]


@needs_ocr
def test_what_holds_nothing_or_too_much_is_refused_by_name(read, monkeypatch):
    assert refusal(read, "a.xlsx", sample_files.workbook(Empty=[])) == "no_cells"
    assert refusal(read, "a.png", sample_files.scan("", "PNG")) == "picture"
    with zipfile.ZipFile(bomb := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", bytes(2**21))
    assert refusal(read, "a.zip", bomb.getvalue()) == "unsupported"
    locked = b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")
    assert refusal(read, "a.xlsx", locked) == "password"
    monkeypatch.setattr(formats, "MAX_UNPACKED_BYTES", 2**20)
    assert refusal(read, "a.docx", bomb.getvalue()) == "unpacks"


def test_a_number_is_found_without_its_commas():
    assert "1200" in terms("¥1,200.00")
