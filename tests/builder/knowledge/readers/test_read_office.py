from io import BytesIO

import docx
import pptx
import pytest

from builder.knowledge import omissions
from tests.support import sample_files
from tests.support.reading import text
from tests.support.sample_files import saved
from tests.support.scans import needs_ocr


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


@pytest.mark.parametrize("is_on", [True, False])
def test_the_headers_of_first_and_even_pages_are_read_only_if_they_are_shown(read, is_on):
    file = docx.Document()
    file.add_paragraph("Prices")
    section = file.sections[0]
    section.first_page_header.paragraphs[0].text = "Draft for Ann"
    section.even_page_footer.paragraphs[0].text = "Valid in 2019"
    section.different_first_page_header_footer = file.settings.odd_and_even_pages_header_footer = (
        is_on
    )
    found = text(read("a.docx", saved(file.save)))
    assert ("Draft for Ann" in found) == ("Valid in 2019" in found) == is_on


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
    assert read.file.omissions == {"hidden_slides": ["1"]}


@pytest.mark.heavy
@needs_ocr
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
        (3, "Sales rose in May"),
        (4, ""),
    ]


def test_the_warning_for_a_ppt_file_names_struck_out_text():
    assert "Struck-out text" in omissions.describe({"old_slides": []})[0]
