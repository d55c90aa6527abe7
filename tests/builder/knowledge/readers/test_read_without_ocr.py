"""Where OCR's libraries have no wheels, typed text is read and the rest says why it is not."""

import subprocess
import sys

import pytest
from docx import Document
from PIL import Image

from builder.knowledge import ocr, omissions, problems
from builder.knowledge.problems import UnreadableFile
from tests.support.processes import ROOT
from tests.support.sample_files import saved

PICTURE = Image.linear_gradient("L").resize((600, 800))


@pytest.fixture(autouse=True)
def no_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "IS_INSTALLED", False)


@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_a_scan_is_refused_with_the_python_that_would_read_it(read, kind):
    with pytest.raises(UnreadableFile) as refusal:
        read(f"scan.{kind}", saved(lambda output: PICTURE.save(output, kind)))
    assert "needs Python 3.11 to 3.14" in problems.explain(refusal.value.problem, "")


def test_typed_text_is_read_and_its_pictures_are_noted(read, tmp_path):
    PICTURE.save(tmp_path / "picture.png")
    document = Document()
    document.add_paragraph("Lamps cost 40.")
    document.add_picture(str(tmp_path / "picture.png"))
    [part] = read("prices.docx", saved(document.save))
    assert "Lamps cost 40." in part.text
    [note] = omissions.describe(read.file.omissions)
    assert "needs Python 3.11 to 3.14" in note


@pytest.mark.processes
def test_every_reader_loads_without_the_packages_that_some_machines_lack():
    readers = (ROOT / "builder/knowledge/readers").glob("[a-z]*")
    modules = [f"builder.knowledge.readers.{path.stem}" for path in readers]
    modules += ["builder.knowledge.reader_process", "builder.knowledge.embedding.encoder"]
    absent = ["cv2", "matplotlib", "onnxruntime", "pandas", "rapidocr", "Stemmer"]
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
        f"import {', '.join(modules)}\n"
        "print(builder.knowledge.ocr.IS_INSTALLED)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"False"
