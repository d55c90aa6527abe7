import datetime
import json
import zipfile
from io import BytesIO

import docx
import pptx
import pytest
from pypdf import PdfReader
from pypdf.generic import ArrayObject, DecodedStreamObject, NameObject, TextStringObject

from builder.knowledge import formats, ocr
from builder.knowledge.normalize import clean
from builder.knowledge.parts import DocumentPart, FileToRead
from builder.knowledge.problems import UnreadableFile
from builder.knowledge.reader_process import parts
from builder.knowledge.search_terms import terms
from tests.support import sample_files
from tests.support.sample_files import saved


@pytest.fixture
def read(tmp_path):
    def read_file(name, data, encoding=""):
        (path := tmp_path / "file").write_bytes(data.encode() if isinstance(data, str) else data)
        read_file.file = FileToRead(path, formats.checked_suffix(name, 1), encoding)
        return list(parts(read_file.file))

    return read_file


def text(found):
    return "\n".join(part.text for part in found)


def refusal(read, name, data):
    with pytest.raises(UnreadableFile) as caught:
        read(name, data)
    return caught.value.problem


TABLE = "| 名称 | price | note |\n| 台灯 | 12,5 | brass; tall |\n| 吊灯 | 40 | 客厅用的玻璃灯 |"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize(
    "data",
    [
        '名称,price,note\n台灯,"12,5",brass; tall\n吊灯,40,客厅用的玻璃灯',
        '名称;price;note\r\n台灯;12,5;"brass; tall"\r\n\r\n;;\r\n吊灯;40;客厅用的玻璃灯\r\n',
        "名称\tprice\tnote\r台灯\t12,5\tbrass; tall\r吊灯\t40\t客厅用的玻璃灯\r",
        "sep=|\n名称|price|note||\n台灯| 12,5 |brass; tall||\n吊灯|40|客厅用的玻璃灯||\n",
        'Lamps, all\n\n名称;price;note\n台灯;12,5;"brass;\ntall"\n吊灯;40;客厅用的玻璃灯',
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(read, data, encoding):
    assert read("a.CSV", data.encode(encoding))[-1].text == TABLE


def test_a_stray_quotation_mark_swallows_no_row(read):
    assert text(read("a.csv", 'name,size\n"big,12\nsmall,3" wide\n')).split("\n")[1:] == [
        '| "big | 12 |',
        '| small | 3" wide |',
    ]


def test_commas_in_words_and_numbers_do_not_part_cells(read):
    assert text(read("a.csv", "Lamp, red;1,50\nDesk, oak;20,00")).endswith("| Desk, oak | 20,00 |")
    assert text(read("a.csv", "1,Lamp,a;b\n2,Desk,c;d")).endswith("| 2 | Desk | c;d |")


@pytest.mark.parametrize("row", [["Bob", "Law", "n/a"], ["Bob", "IT", "on leave"]])
def test_a_row_after_a_gap_is_no_header_for_one_missing_number(read, row):
    rows = [["Staff", "Dept", "Ext"], ["Ann", "Sales", 101], [], row, ["Cy", "IT", 103]]
    [part] = read("a.xlsx", sample_files.workbook(One=rows))
    assert part.text.startswith("| Staff |")
    assert part.rows == "2–5"


def test_every_row_of_a_long_sheet_has_its_header_and_its_number(read):
    rows = [["Price list"], [], ["sku", "price"], *([f"L-{n}", n] for n in range(4, 400))]
    title, *body = read("a.xlsx", sample_files.workbook(Lamps=rows))
    assert title.text == "Price list"
    assert title.rows == "1"
    assert len(body) > 3
    for part in body:
        first, _, last = part.rows.partition("–")
        wanted = [f"| L-{n} | {n} |" for n in range(int(first), int(last or first) + 1)]
        assert [p[0] for p in part.passages] == ["\n".join(["| sku | price |", *wanted])]
        assert part.heading == "Lamps › Price list"


def test_merged_cells_and_formats_keep_their_meaning(read):
    def change(book):
        sheet = book["Sales"]
        for cells in ("A1:A2", "B1:C1", "A3:A4"):
            sheet.merge_cells(cells)
        sheet["B3"].number_format, sheet["C3"].number_format = "0.0%", "00000"
        book["Pay"].sheet_state = "hidden"

    rows = [
        ["Region", "Lamps"],
        [None, "share", "code"],
        ["North", 0.155, 123],
        [None, 0.1 + 0.2, datetime.datetime(2026, 3, 5)],
    ]
    assert text(read("a.xlsx", sample_files.workbook(change, Sales=rows, Pay=[["secret"]]))) == (
        "| Region | Lamps / share | Lamps / code |\n"
        "| North | 15.5% | 00123 |\n"
        "| North | 0.3 | 2026-03-05 |"
    )
    assert read.file.hidden_sheets == ["Pay"]


def test_tables_on_one_sheet_each_keep_their_own_header(read):
    rows = [["a", "b"], [1, 2, None, "x", "y"], [None, None, None, 7, 8], [], ["c", "d"], [3, 4]]
    assert [part.text for part in read("a.xlsx", sample_files.workbook(One=rows))] == [
        "| a | b |\n| 1 | 2 |",
        "| c | d |\n| 3 | 4 |",
        "| x | y |\n| 7 | 8 |",
    ]


def test_a_word_file_has_headings_and_each_text_once(read):
    file = docx.Document()
    file.add_heading("Returns", 1)
    file.add_heading("Lamps", 2)
    paragraph = file.add_paragraph("Part AB-")
    paragraph.add_run("1042_x").bold = True
    paragraph.add_run(" costs *5* ")
    paragraph.add_run("or 9").font.strike = True
    table = file.add_table(2, 2)
    for cell, value in zip(table._cells, ["Item", "Days", "Shade", ""], strict=True):
        cell.text = value
    for cell, value in zip(table.cell(1, 1).add_table(1, 2)._cells, ["new", "45"], strict=True):
        cell.text = value
    [part] = read("named wrongly.doc", saved(file.save))
    assert part.heading == "Returns › Lamps"
    assert "Part AB-1042_x costs *5* ~~or 9~~" in part.text
    assert part.text.endswith("| Item | Days |\n| --- | --- |\n| Shade | new 45 |")


def test_a_word_file_gives_its_margins_and_powers_and_no_hidden_text(read):
    file = docx.Document()
    paragraph = file.add_paragraph("Dose 10")
    for piece in "-6":
        paragraph.add_run(piece).font.superscript = True
    paragraph.add_run(" of H").font.hidden = False
    paragraph.add_run("2").font.subscript = True
    paragraph.add_run("O")
    paragraph.add_run(" or\tmore").font.hidden = True
    file.sections[0].header.paragraphs[0].text = "R&D\tAB-1042"
    file.sections[0].footer.paragraphs[0].text = "1"
    assert text(read("a.docx", saved(file.save))) == "R&D AB-1042\nDose 10^-6 of H2O"


def test_a_hidden_slide_is_left_out_and_a_power_is_marked(read):
    deck = pptx.Presentation()
    hidden, shown = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    hidden.shapes.title.text = hidden.notes_slide.notes_text_frame.text = "Old price"
    hidden.element.set("show", "0")
    shown.shapes.title.text = "10"
    power = shown.shapes.title.text_frame.paragraphs[0].add_run()
    power.text = "6"
    power.font._element.set("baseline", "30000")
    found = read("a.pptx", saved(deck.save))
    assert [(part.page, part.text) for part in found] == [(1, ""), (2, "## 10^6")]


@pytest.mark.heavy
def test_slides_keep_their_numbers_notes_and_pictured_words(read):
    deck = pptx.Presentation()
    first, _, third, _ = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 6, 6, 6))
    first.shapes.title.text = "Brass lamps"
    first.notes_slide.notes_text_frame.text = "Mention the discount"
    third.shapes.add_picture(BytesIO(sample_files.scan("Sales rose in May", "PNG")), 0, 0)
    found = read("a.pptx", saved(deck.save))
    assert [(part.page, part.text) for part in found] == [
        (1, "## Brass lamps\n\nMention the discount"),
        (2, ""),
        (3, "image.png \n\nSales rose in May"),
        (4, ""),
    ]


def test_a_web_page_gives_what_a_reader_sees(read):
    page = """<title>Shop</title><style>p {}</style><nav>Menu</nav><h1>Re<b>turns</b></h1>
    <p>Within
       45&nbsp;days &amp; <a href=x>free</a>.<script>alert(1)</script><ul><li>One<li>Two</ul>
    <table><tr><th>Kind<th>Size<th>Price
    <tr><td rowspan=2>Desk<td>S<td>5<tr><td colspan=2>ask</table>
    """
    assert text(read("a.htm", page)) == (
        "Shop\n# Returns\n\nWithin 45 days & free.\n\n- One\n- Two\n\n"
        "| Kind | Size | Price |\n| --- | --- | --- |\n| Desk | S | 5 |\n| Desk | ask |"
    )
    assert refusal(read, "a.html", "<title>App</title><div id=root></div>") == "no_text"


@pytest.mark.parametrize(
    ("page", "seen"),
    [
        ("10<sup>3</sup> 2<sup>n + 1</sup> 10<sub>2</sub>", "10^3 2^(n + 1) 10_2"),
        ("1<sup>st</sup> H<sub>2</sub>O<sup>®</sup> 5<sup>[1]</sup>", "1st H2O® 5[1]"),
        ("a<p hidden style=color:red><b hidden>b</b></p><i style='display: none'>c</i>", "a"),
        ("<button aria-controls=x>Why?</button><p id=x hidden>So.", "Why?\n\nSo."),
        (
            "<table><tr><th>Plan<th>SSO<tr><td><h3>Pro</h3><td><svg aria-label=yes></svg>"
            "<tr hidden><td>Old<td>no<tr><td>Free<td><svg><title>no</title></svg></table>",
            "| Plan | SSO |\n| --- | --- |\n| Pro | yes |\n| Free | no |",
        ),
        ("<table><tr><td>Menu<td><h1>Lamps</h1>Brass</table>", "Menu\n# Lamps\n\nBrass"),
    ],
)
def test_markup_that_changes_a_pages_meaning_is_respected(read, page, seen):
    assert text(read("a.html", f"<meta charset=utf-8>{page}", "utf-8")) == seen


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


def test_a_pdf_keeps_its_labels_and_its_outline(read):
    def change(writer, font):
        writer.set_page_label(0, 0, "/r")
        writer.set_page_label(1, 2, "/D", start=1)
        above = writer.add_outline_item(title="Returns", page_number=1)
        writer.add_outline_item(title="Lamps", page_number=2, parent=above)

    found = read("a.pdf", sample_files.pdf(["One", "Two", "Three"], change))
    assert [(p.label, p.heading) for p in found] == [
        ("i", ""),
        ("1", "Returns"),
        ("2", "Returns › Lamps"),
    ]


def test_a_filled_form_gives_its_values(read):
    def change(writer, font):
        fields = [
            ("Name", "/Tx", TextStringObject("Maria Gonzalez")),
            ("Phone", "/Tx", TextStringObject("")),
            ("Member", "/Btn", NameObject("/Yes")),
            ("Student", "/Btn", NameObject("/Off")),
        ]
        widgets = ArrayObject(
            writer._add_object(
                sample_files.names(Subtype="/Widget", T=TextStringObject(n), FT=k, V=v)
            )
            for n, k, v in fields
        )
        writer.pages[0][NameObject("/Annots")] = widgets
        writer.root_object[NameObject("/AcroForm")] = sample_files.names(Fields=widgets)

    found = read("a.pdf", sample_files.pdf(["Application"], change))
    assert text(found) == "Application\nName: Maria Gonzalez\nMember: Yes"


@pytest.mark.parametrize(("lines", "scanned"), [(3, True), (30, False)])
def test_a_scan_is_read_under_a_stamp_but_not_under_its_own_text(read, monkeypatch, lines, scanned):
    def change(writer, font):
        [scan] = PdfReader(BytesIO(sample_files.scan("Order"))).pages
        writer.pages[0].merge_transformed_page(scan, (595 / 900, 0, 0, 842 / 300, 0, 0), over=False)

    monkeypatch.setattr(ocr, "read", lambda image: DocumentPart("Order " * 999, scanned=True))
    stamp = "This content was downloaded from the library on Monday\n" * lines
    [part] = read("a.pdf", sample_files.pdf([stamp], change))
    assert part.scanned == scanned
    assert "downloaded" in part.text


def test_a_hyphen_at_a_lines_end_stays_only_where_it_belongs(read):
    page = "A hand-\nbook at example.com/make-a-\nreturn, well-\nknown and well-known."
    wanted = "A handbook at example.com/make-a-return, well-known and well-known."
    assert text(read("a.pdf", sample_files.pdf([page]))) == wanted


@pytest.mark.heavy
def test_a_font_that_maps_to_nothing_is_read_by_ocr(read):
    def change(writer, font):
        (table := DecodedStreamObject()).set_data(b"1 beginbfrange <21> <7e> <e021> endbfrange")
        font[NameObject("/ToUnicode")] = writer._add_object(table)

    [part] = read("a.pdf", sample_files.pdf(["Return a lamp within 45 days"], change))
    assert part.text == "Return a lamp within 45 days"
    assert part.scanned is True


@pytest.mark.parametrize("kind", ["PDF", "JPEG", "TIFF"])
@pytest.mark.heavy
def test_a_scan_is_read_with_where_its_words_are(read, kind):
    [part] = read(f"a.{kind}", sample_files.scan("Order AB-1042 has shipped", kind))
    [(words, _, [(left, top, right, bottom)])] = part.passages
    assert words == "Order AB-1042 has shipped"
    assert left < 0.06
    assert top < 0.4
    assert 0.4 < bottom < 0.6
    assert 0.4 < right < 0.6


@pytest.mark.heavy
def test_a_scan_of_two_columns_is_read_down_each(read):
    lines = [
        (f"The {side} column has line {number}", (x, 50 * number))
        for side, x in (("left", 20), ("right", 520))
        for number in range(1, 7)
    ]
    image = sample_files.picture(*lines, size=(1000, 400))
    found = read("a.png", saved(lambda output: image.save(output, "PNG")))
    assert text(found).split("\n") == [words for words, _ in lines]


def test_look_alikes_become_the_characters_that_a_reader_sees():
    assert clean("⻓⾦⻛ ﬁne\0 e\u0301 co\xadop") == "长金风 fine é coop"


def test_vowel_signs_do_not_cut_a_word():
    assert terms("किताब हिन्दी। كِتاب") == ["किताब", "हिन्दी", "كتاب"]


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
