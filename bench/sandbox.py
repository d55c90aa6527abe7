"""A 100,000-row CSV job in the sandbox and in plain Python, and the cost of a second call."""

import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from django.core.files.base import ContentFile

from bench import product
from builder.accounts.models import Asker
from builder.gpts.spec import Spec
from builder.lib import event_loop
from runs.tools import files
from runs.tools.base import ResultT, StoredFile, ToolContext, ToolResult, progress
from runs.tools.builtin import interpreter

JOB = """
import matplotlib.pyplot as plt, pandas as pd
sales = pd.read_csv("sales.csv", parse_dates=["day"])
totals = sales.groupby([sales.day.dt.month, "city"]).amount.sum().unstack()
totals.plot()
plt.savefig("months.png")
totals.to_excel("months.xlsx")
"""


class OneFile:
    """A conversation that has one file, and nothing else."""

    is_in_create_tab = False

    def __init__(self, file: StoredFile) -> None:
        self._file = file

    def files(self, starting_with: object = ()) -> list[StoredFile]:
        return [self._file]

    def questions(self) -> list[str]:
        return []

    def attached_documents(self) -> list[str]:
        return []

    def source(self, number: int) -> None:
        return None

    def results(self, result_class: type[ResultT], *tools: str) -> list[ResultT]:
        return []

    def free_bytes(self) -> int:
        return 2**30

    def has_used(self, tool: str) -> bool:
        return False

    def note_described(self, document_ids: object) -> None:
        pass


async def in_sandbox(file: StoredFile) -> tuple[float, float]:
    """Through the tool: starting the process, copying the file in and storing what it makes."""
    session = interpreter.InterpreterSession(ToolContext(Spec(), 0, None, Asker(), OneFile(file)))
    progress.set(lambda text: None)
    seconds, results = [], list[ToolResult]()
    for code in (JOB, "len(sales)"):
        began = time.monotonic()
        results.append(await session.run({"code": code}))
        seconds.append(time.monotonic() - began)
    await session.close()
    assert (len(results[0].files), results[1].text) == (2, "100000"), results
    return seconds[0], seconds[1]


def in_plain_python(folder: Path) -> float:
    began = time.monotonic()
    subprocess.run([sys.executable, "-c", JOB], cwd=folder, check=True)
    return time.monotonic() - began


if __name__ == "__main__":
    chance = random.Random(0)
    rows = (
        f"2026-{chance.randint(1, 12):02}-05,city {n % 5},{chance.random():.2f}"
        for n in range(10**5)
    )
    data = "\n".join(["day,city,amount", *rows]).encode()
    (product.scratch / "sales.csv").write_bytes(data)
    stored = files.store("sales.csv", ContentFile(data))
    rounds = [
        (in_plain_python(product.scratch), *event_loop.submit(in_sandbox(stored)).result())
        for _ in range(7)
    ]
    plain, first, second = map(statistics.median, zip(*rounds, strict=True))
    print(f"the job: {first:.2f} s, against {plain:.2f} s in plain Python: {first / plain:.2f}x")
    print(f"a second call: {1000 * second:.1f} ms")
