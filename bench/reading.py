"""Whether files are read rightly, and how fast annual reports become searchable.

Usage: python -m bench.reading DATA [--postgresql] [files] [misread] [tables] [speed]

DATA holds files/ and more/files/, and misread/ and misread/public/, each with its expect.json, and
PDFs in documents/filings/.
"""

import json
import re
import subprocess
import sys
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import pypdfium2

from bench.knowledge import peak_megabytes
from bench.library import add
from builder.knowledge import ingest
from builder.knowledge.normalize import clean, skeleton
from builder.knowledge.parts import FileToRead
from builder.knowledge.search import search
from tests.support.processes import ROOT

AMOUNT = r"\(?-?\d[\d,]*(?:\.\d+)? ?\)? ?%?\)?"
# A label of words, and then two or more amounts.
ROW = re.compile(
    rf"(?P<label>[^\d$—]*[A-Za-z]{{3}}[^\d$—]*?)(?P<amounts>(?: +\$? ?(?:{AMOUNT}|—)){{2,}})"
)
MAX_LABEL_WORDS = 14
# A running head is in this many lines at the top or the foot of a page.
EDGE_LINES = 4


def extract(path: Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, f"{ROOT}/manage.py", "extract", str(path)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def squeezed(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).split())


def files(data: Path) -> None:
    outcomes = []
    for folder in (data / "files", data / "more/files"):
        for name, wanted in json.loads((folder / "expect.json").read_bytes())["documents"].items():
            done = extract(folder / name)
            pages = [done.stdout, *done.stdout.split("\f")]
            if "refuse" in wanted:
                is_right = done.returncode == 1 and done.stderr.startswith("CommandError")
            else:
                is_right = not done.returncode and all(
                    squeezed(phrase["text"]) in squeezed(pages[phrase.get("page", 0)])
                    for phrase in wanted["contains"]
                )
            outcomes.append(is_right)
            if not is_right:
                print(f"wrong: {name} {done.stderr}")
    print(f"files as expected: {sum(outcomes)} of {len(outcomes)}")


def misread(data: Path) -> None:
    outcomes = []
    for listing in sorted(data.glob("misread/**/expect.json")):
        for wanted in json.loads(listing.read_bytes()):
            done = extract(listing.parent / wanted["file"])
            text = squeezed(done.stdout)
            lines = [squeezed(line) for line in done.stdout.splitlines()]
            faults = [phrase for phrase in wanted["contains"] if squeezed(phrase) not in text]
            faults += [phrase for phrase in wanted["lacks"] if squeezed(phrase) in text]
            for group in wanted["same_line"]:
                if not any(all(squeezed(phrase) in line for phrase in group) for line in lines):
                    faults.append(group)
            outcomes.append(not faults)
            if faults:
                print(f"wrong: {wanted['file']} {faults} {done.stderr}")
    print(f"hard files as expected: {sum(outcomes)} of {len(outcomes)}")


def reports(data: Path) -> list[Path]:
    return sorted(data.glob("documents/filings/*.pdf"))


def page_texts(path: Path) -> Iterator[tuple[list[str], str]]:
    """Each page's lines as PDFium gives them, and its text as we read it."""
    document = pypdfium2.PdfDocument(path)
    parts = filter(None, ingest.read(FileToRead(path, ".pdf", with_pictures=False)))
    for page, part in zip(document, parts, strict=True):
        plain = clean(page.get_textpage().get_text_range().replace("\ufffe", "-"))
        yield [line.strip() for line in plain.splitlines() if line.strip()], part.text


def table_rows(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """The label and the numbers of each line that looks like a row, and is no date."""
    for line in lines:
        row = ROW.fullmatch(line) if len(line) < 200 else None
        if row and len(row["label"].split()) <= MAX_LABEL_WORDS and not line.endswith(","):
            numbers = re.findall(r"\d[\d,.]*", row["amounts"])
            is_date = all(re.fullmatch(r"(19|20)\d\d|\d\d?,", number) for number in numbers)
            if len(numbers) > 1 and not is_date:
                yield skeleton(row["label"]), numbers


def lost_words(lines: list[str], text: str) -> list[str]:
    """The words that PDFium sees more often than the text has them, away from the page's edges."""
    words = Counter(re.findall(r"[^\W_]+", " ".join(lines)))
    words -= Counter(re.findall(r"[^\W_]+", " ".join(lines[:EDGE_LINES] + lines[-EDGE_LINES:])))
    letters = skeleton(text)
    return [word for word, count in words.items() if letters.count(skeleton(word)) < count]


def tables(data: Path) -> None:
    counts: Counter[str] = Counter()
    for path in reports(data):
        for number, (lines, text) in enumerate(page_texts(path), 1):
            ours = [(line, skeleton(line)) for line in text.split("\n")]
            for label, numbers in table_rows(lines):
                whole = [
                    line for line, bare in ours if label in bare and all(n in line for n in numbers)
                ]
                counts.update(rows=1, whole=bool(whole), in_table=any(w[0] == "|" for w in whole))
            counts["pages"] += 1
            if lost := lost_words(lines, text):
                counts["losing"] += 1
                print(f"{path.name}, page {number} lacks {lost}")
    rows = counts["rows"]
    print(f"{rows:,} rows: {counts['whole'] / rows:.1%} on one line")
    print(f"  {counts['in_table'] / rows:.1%} as table rows")
    print(f"pages that lose a word: {counts['losing']} of {counts['pages']:,}")


def speed(data: Path) -> None:
    paths = reports(data)
    page_count = sum(len(pypdfium2.PdfDocument(path)) for path in paths)
    began = time.monotonic()
    ids = add(((path.name, path.read_bytes()) for path in paths), with_vectors=False)
    assert search(ids, "revenue")
    seconds = time.monotonic() - began
    print(f"{page_count:,} pages searchable in {seconds:.1f} s: {page_count / seconds:.0f}/s")
    for copies in (1, 10):
        report = pypdfium2.PdfDocument.new()
        for _ in range(copies):
            report.import_pages(pypdfium2.PdfDocument(paths[0]))
        report.save(output := BytesIO())
        while ingest._idle_readers:
            ingest._idle_readers.pop().child.close()
        add([("report.pdf", output.getvalue())], with_vectors=False)
        peak = peak_megabytes(ingest._idle_readers[-1].child.process.pid)
        print(f"{len(report):,} pages: the reader's memory peaked at {peak:.0f} MB")


if __name__ == "__main__":
    parts = {"files": files, "misread": misread, "tables": tables, "speed": speed}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(parts):
        sys.exit(__doc__)
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]).resolve())
