"""Recall and speed, through the product's own ingest and search.

Usage: python -m bench.knowledge DATA [--postgresql] [PART ...]

The parts are documents, recall, cases and relevance, from `bench.recall`; ingest, scale and pages;
and tables, from `bench.tables`. DATA holds the book that BOOK names, and what `bench.recall` lists.
"""

import random
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
import pypdfium2
from django.db import connection
from django.db.models import F

from bench import recall, tables
from bench.library import add, lines, use_reranker
from builder.knowledge import ingest
from builder.knowledge.embedding import embedders, vectors
from builder.knowledge.models import Content, Document, Index, Passage, Vectors
from builder.knowledge.search import search
from builder.lib import database

AT_ONCE = 30
BOOK = "files/pdf/zh-latex-book.pdf"


def ingesting(data: Path) -> None:
    began = time.monotonic()
    book = add([("book.pdf", (data / BOOK).read_bytes())], with_vectors=False)
    assert search(book, "机器学习")
    print(f"the book is searchable after {time.monotonic() - began:.1f} s")
    add([("warm.txt", b"Loads the model.")])
    texts = [row["text"] for row in lines(data, "covidqa-en", "corpus")[:1000]]
    began = time.monotonic()
    ids = add((f"{number}.txt", text.encode()) for number, text in enumerate(texts))
    whole = time.monotonic() - began
    passages = [vectors.text_of(p) for p in Passage.objects.filter(content__document__in=ids)]
    began = time.monotonic()
    for call in embedders.BuiltInEmbedder().start(passages):
        call.result()
    alone = time.monotonic() - began
    print(f"1,000 files: {whole:.1f} s, embedding alone {alone:.1f} s, {whole / alone:.2f}x")


def peak_megabytes(pid: int | str) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def pages(data: Path) -> None:
    seconds = []
    for copies in (1, 10):
        book = pypdfium2.PdfDocument.new()
        for _ in range(copies):
            book.import_pages(pypdfium2.PdfDocument(data / BOOK))
        book.save(output := BytesIO())
        add([("warm.txt", b"Loads the model.")])
        began = time.monotonic()
        ids = add([("book.pdf", output.getvalue())], with_vectors=False)
        read = time.monotonic() - began
        reader = peak_megabytes(ingest._idle_readers[-1].child.process.pid)
        vectors.finish(Document.objects.filter(pk__in=ids))
        seconds.append(time.monotonic() - began)
        print(f"{len(book):,} pages: read in {read:.1f} s, with vectors {seconds[-1]:.1f} s")
        print(f"  the reader's memory peaked at {reader:.0f} MB")
    print(f"ten times the pages: {seconds[1] / seconds[0]:.1f}x the time")


def scale(data: Path) -> None:
    """The corpora's sentences, shuffled into 10,000 files. Their vectors are random, as a search
    takes the same time whatever they hold; each query is embedded for real."""
    chance = random.Random(0)
    corpora = [
        [s for row in lines(data, name, "corpus") for s in re.split(r"(?<=[.。])", row["text"])]
        for name in ("covidqa-en", "cmrc2018-zh")
    ]

    def section(number: int) -> str:
        length = (1000, 290)[number % 2]
        return "# §\n" + "".join(chance.choices(corpora[number % 2], k=20))[:length]

    add([("warm.txt", b"Loads the model.")])
    texts = ("\n".join(section(number) for _ in range(10)) for number in range(10_000))
    ids = add(((f"{n}.md", text.encode()) for n, text in enumerate(texts)), with_vectors=False)
    contents = Content.objects.filter(document__in=ids)
    noise, space = np.random.default_rng(0), Index.get().space
    Vectors.objects.bulk_create(
        Vectors(
            c.first_passage,
            content=c,
            space=space,
            count=c.passage_count,
            data=noise.bytes(384 * c.passage_count),
        )
        for c in contents
    )
    contents.update(vector_count=F("passage_count"))
    Index.changed()
    if database.is_postgresql():
        # Autovacuum would do this within minutes.
        connection.cursor().execute("VACUUM ANALYZE")
    print(f"{sum(c.passage_count for c in contents):,} passages in {len(ids):,} files")
    for is_reranked in (False, True):
        use_reranker(is_reranked)
        print("with the reranker" if is_reranked else "before reranking")
        for name in ("covidqa-en", "cmrc2018-zh"):
            questions = [row["question"] for row in lines(data, name, "questions")]
            times = [milliseconds(ids, question) for question in questions[:100]]
            print(f"  {name}: {spread(times)}; the first {times[0]:.0f} ms")
            with ThreadPoolExecutor(AT_ONCE) as pool:
                times = list(pool.map(partial(milliseconds, ids), questions[-AT_ONCE:]))
            print(f"    {AT_ONCE} at once: {spread(times)}")
    print(f"this process peaked at {peak_megabytes('self'):.0f} MB")


def milliseconds(ids: list[str], question: str) -> float:
    began = time.monotonic()
    assert search(ids, question)
    database.release_connection()
    return 1000 * (time.monotonic() - began)


def spread(times: list[float]) -> str:
    median, slow = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")
    return f"median {median:.0f} ms, p95 {slow[-1]:.0f} ms"


if __name__ == "__main__":
    parts: dict[str, Callable[[Path], object]] = {
        "documents": recall.documents,
        "recall": recall.passages,
        "cases": recall.cases,
        "relevance": recall.relevance,
        "ingest": ingesting,
        "scale": scale,
        "pages": pages,
        "tables": lambda data: tables.main(tables.ROWS),
    }
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(parts):
        sys.exit(__doc__)
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]).resolve())
