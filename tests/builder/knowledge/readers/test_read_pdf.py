from io import BytesIO

import pytest
from pypdf import PdfReader
from pypdf.generic import ArrayObject, DecodedStreamObject, NameObject, TextStringObject

from builder.knowledge import ocr
from builder.knowledge.parts import DocumentPart
from tests.support import sample_files
from tests.support.reading import text
from tests.support.scans import needs_ocr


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

    monkeypatch.setattr(ocr, "read", lambda *given: DocumentPart("Order " * 999, scanned=True))
    stamp = "This content was downloaded from the library on Monday\n" * lines
    [part] = read("a.pdf", sample_files.pdf([stamp], change))
    assert part.scanned == scanned
    assert "downloaded" in part.text


def test_a_hyphen_at_a_lines_end_stays_only_where_it_belongs(read):
    page = "A hand-\nbook at example.com/make-a-\nreturn, well-\nknown and well-known."
    wanted = "A handbook at example.com/make-a-return, well-known and well-known."
    assert text(read("a.pdf", sample_files.pdf([page]))) == wanted


@pytest.mark.heavy
@needs_ocr
def test_a_font_that_maps_to_nothing_is_read_by_ocr(read):
    def change(writer, font):
        (table := DecodedStreamObject()).set_data(b"1 beginbfrange <21> <7e> <e021> endbfrange")
        font[NameObject("/ToUnicode")] = writer._add_object(table)

    [part] = read("a.pdf", sample_files.pdf(["Return a lamp within 45 days"], change))
    assert part.text == "Return a lamp within 45 days"
    assert part.scanned is True
