"""How long a site takes to read beside its vectors, what a refresh costs, and a crawl's memory.

python -m bench.sites FOLDER [--postgresql]
python -m bench.sites memory

FOLDER has a site's HTML files, such as those of Debian's python-django-doc.
"""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from bench.product import launcher, scratch
from bench.usage import peak_megabytes
from builder.accounts.models import User
from builder.knowledge import ingest
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Collection, Content, Document, Index, Passage, Site, Vectors
from builder.knowledge.sites import commands, progress
from builder.knowledge.sites.settings import SiteSettings
from tests.support.processes import free_port

SIZES = (500, 5000)


def served(folder: Path) -> str:
    """Serves a folder from another process, and gives its address."""
    port = free_port()
    command = [sys.executable, "-u", "-m", "http.server", port, "-b", "127.0.0.1", "-d", folder]
    launcher.start(*command, env=dict(os.environ)).await_output("Serving")
    return f"http://127.0.0.1:{port}/"


def add(url: str, max_pages: int) -> Site:
    owner = User.objects.named("bench")
    collection = Collection.objects.create(owner=owner)
    return commands.add(collection, SiteSettings(url=url, max_pages=max_pages), owner)


@contextmanager
def timed(seconds: dict[str, float], name: str) -> Iterator[None]:
    began = time.monotonic()
    yield
    seconds[name] = time.monotonic() - began


def speed(folder: Path) -> None:
    site = add(served(folder), max_pages=2000)
    sites, documents = Site.objects.all(), Document.objects.all()
    seconds: dict[str, float] = {}
    with timed(seconds, "crawling"):
        commands.finish(sites)
    with timed(seconds, "reading"):
        ingest.finish(documents)
    print(f"{progress.of_site(site).kept} pages, {Passage.objects.count():,} passages")
    with timed(seconds, "embedding"):
        if why := vectors.finish(documents):
            sys.exit(why)
    print(", ".join(f"{name} {each:.1f} s" for name, each in seconds.items()))
    added = (seconds["crawling"] + seconds["reading"]) / seconds["embedding"]
    print(f"crawling and reading add {added:.0%} to embedding")
    for name in ("with conditional requests", "with every page fetched whole"):
        rows = Vectors.objects.count()
        with timed(seconds, name):
            commands.refresh(sites)
            commands.finish(sites)
            ingest.finish(documents)
            vectors.finish(documents)
        made = Vectors.objects.count() - rows
        print(f"a refresh {name}: {seconds[name]:.1f} s, {made} new rows of vectors")
        site.pages.update(validators={})


def memory() -> None:
    """Has `serve` crawl and read made-up sites of two sizes, with no search model."""
    Index.get()
    Index.objects.update(source=Index.Source.NONE)
    for size in SIZES:
        folder = scratch / f"site-{size}"
        folder.mkdir()
        for n in range(size):
            links = "".join(f'<a href="{each}.html">More</a>' for each in range(8 * n, 8 * n + 9))
            text = "".join(f"<p>Lamp {n} has part {part} in stock.</p>" for part in range(200))
            page = f"<title>Lamp {n}</title><nav>{links * (8 * n < size)}</nav><main>{text}</main>"
            (folder / f"{n}.html").write_text(page)
        site = add(f"{served(folder)}0.html", max_pages=size)
        server = launcher.launch_server().process
        pid = server.popen.pid
        child_peak = 0.0
        while (
            Site.objects.exclude(due_at=None).exists()
            or Content.objects.exclude(due_at=None).exists()
        ):
            child_peak = max(child_peak, *peaks_of_children(pid), 0)
            time.sleep(0.5)
        print(
            f"{progress.of_site(site).kept:,} pages: the server peaked at "
            f"{peak_megabytes(server):.0f} MB, and its largest child at {child_peak:.0f} MB"
        )
        server.popen.terminate()
        server.popen.wait()


def peaks_of_children(pid: int) -> list[float]:
    """The peak memory in MB of each parser and reader that a server has just now."""
    peaks = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError, IndexError):
            for child in children.read_text().split():
                status = Path(f"/proc/{child}/status").read_text()
                peaks.append(int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024)
    return peaks


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    settings.CRAWL_PAUSE = 0
    launcher.env |= {"GPTSMITH_PRIVATE_HOSTS": "127.0.0.1", "GPTSMITH_CRAWL_PAUSE_MS": "0"}
    try:
        if sys.argv[1] == "memory":
            memory()
        else:
            speed(Path(sys.argv[1]))
    finally:
        launcher.close()
