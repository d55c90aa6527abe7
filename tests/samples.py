"""Files that tests make for themselves."""

from io import BytesIO

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

POLICY = [
    "Lamp shop handbook\nWe open at nine and close at six.",
    "Returns\nYou may return a lamp within 45 days of delivery.\nWe pay for the shipping.",
]


def pdf(pages, **passwords):
    writer = PdfWriter()
    font = _names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for text in pages:
        page = writer.add_blank_page(595, 842)
        page[NameObject("/Resources")] = _names(Font=_names(F1=font))
        lines = "".join(f"({line}) Tj T* " for line in text.splitlines())
        content = DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf 16 TL 60 780 Td {lines}ET".encode("latin-1"))
        page.replace_contents(content)
    if passwords:
        writer.encrypt(**passwords, algorithm="AES-256")
    output = BytesIO()
    writer.write(output)
    return output.getvalue()


def _names(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v
            for k, v in entries.items()
        }
    )
