"""Files that tests make for themselves."""

from io import BytesIO

import openpyxl
from PIL import Image, ImageDraw, ImageFont
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

POLICY = [
    "Lamp shop handbook\nWe open at nine and close at six.",
    "Returns\nYou may return a lamp within 45 days of delivery.\nWe pay for the shipping.",
]


def pdf(pages, change=lambda writer, font: None, **passwords):
    """A PDF with one text on each page. `change` may alter it before it is written."""
    writer = PdfWriter()
    font = names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for text in pages:
        page = writer.add_blank_page(595, 842)
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        lines = "".join(f"({line}) Tj T* " for line in text.splitlines())
        content = DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf 16 TL 60 780 Td {lines}ET".encode("latin-1"))
        page.replace_contents(content)
    change(writer, font)
    if passwords:
        writer.encrypt(**passwords, algorithm="AES-256")
    return saved(writer.write)


def saved(write):
    """The bytes that a function writes to the file that it is given."""
    output = BytesIO()
    write(output)
    return output.getvalue()


def picture(*lines, size=(900, 300)):
    """An image of black text on white. Each line is its text, and where it starts."""
    image = Image.new("RGB", size, "white")
    for text, place in lines:
        ImageDraw.Draw(image).text(place, text, "black", ImageFont.load_default(32))
    return image


def png():
    """A tiny black PNG."""
    return saved(lambda output: Image.new("RGB", (8, 8)).save(output, "PNG"))


def tall_screenshot():
    """A PNG that is higher than model servers allow."""
    return saved(lambda file: Image.new("RGB", (300, 9000), "white").save(file, "PNG"))


def scan(text, kind="PDF"):
    """A file that has this text only as a picture."""
    return saved(lambda output: picture((text, (40, 100))).save(output, kind))


def workbook(change=lambda book: None, **sheets):
    """An .xlsx file with these rows on each sheet. `change` may alter it before it is written."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    return saved(book.save)


def names(**entries):
    """A PDF dictionary, in which the keys and any plain strings become PDF names."""
    dictionary = DictionaryObject()
    for key, value in entries.items():
        if type(value) is str:
            value = NameObject(value)
        dictionary[NameObject(f"/{key}")] = value
    return dictionary
