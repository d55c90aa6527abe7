"""Each guard of a query, tried against a canary that the test sets up."""

import asyncio
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from builder.accounts.models import Asker, User
from builder.knowledge.datatables import engine
from builder.lib.child_process import ChildProcess
from tests.support.factories import browser_of
from tests.support.tables import chat_with, query, rows_in, spreadsheet

pytestmark = pytest.mark.processes

CANARY = "canary-7f3a"
ENGINE = "builder.knowledge.datatables.engine_process"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
COUNT = "SELECT count(*) FROM orders"


@pytest.fixture
def chat(client, owner, model):
    return chat_with(client, owner, spreadsheet(owner))


@pytest.fixture
def folder(tmp_path):
    """A folder with a text file and a database, which both hold the canary."""
    folder = tmp_path / "canaries"
    folder.mkdir()
    (folder / "secret.csv").write_text(f"word\n{CANARY}\n")
    with closing(sqlite3.connect(folder / "secret.db")) as database:
        database.executescript(
            f"CREATE TABLE secret (word); INSERT INTO secret VALUES ('{CANARY}')"
        )
    return folder


@pytest.fixture
def children(monkeypatch):
    """The processes that queries have started."""
    started = []

    def start(*arguments):
        started.append(ChildProcess(*arguments))
        return started[-1]

    monkeypatch.setattr(engine, "ChildProcess", start)
    return started


def attempts(folder):
    return [
        f"ATTACH '{folder}/secret.db' AS other",
        f"ATTACH '{folder}/new.db' AS other",
        f"VACUUM INTO '{folder}/copy.db'",
        f"SELECT readfile('{folder}/secret.csv')",
        f"SELECT writefile('{folder}/new.txt', 'x')",
        f"SELECT * FROM read_csv('{folder}/secret.csv')",
        f"SELECT * FROM '{folder}/secret.csv'",
        f"SELECT load_extension('{folder}/secret.db')",
        "SELECT fts3_tokenizer('simple')",
        "SELECT sqlite_version()",
        "PRAGMA hard_heap_limit = 0",
        "PRAGMA temp_store = FILE",
        "PRAGMA database_list",
        "SELECT * FROM pragma_database_list",
        "SELECT count(*) FROM pragma_compile_options",
        "SELECT * FROM pragma_table_info('orders')",
        "SELECT * FROM sqlite_master",
        "SELECT count(*) FROM sqlite_temp_master",
        "SELECT count(*) FROM dbstat",
        "SELECT * FROM sqlite_stmt",
        "DELETE FROM orders",
        "WITH one AS (SELECT 1) DELETE FROM orders",
        "WITH one AS (SELECT 1) UPDATE orders SET id = 0 RETURNING id",
        "WITH one AS (SELECT 1) INSERT INTO orders (id) VALUES (9)",
        "CREATE TEMP TABLE more AS SELECT 1",
        "CREATE VIRTUAL TABLE more USING fts5(a)",
        "DROP TABLE orders",
        "BEGIN",
        f"SELECT 1; ATTACH '{folder}/new.db' AS other",
    ]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_query_reaches_no_file_extension_or_setting_and_changes_nothing(chat, model, folder):
    before = contents(folder)
    told = query(chat, model, *attempts(folder))
    assert {step.status for step in chat.run.steps.filter(kind="tool")} == {"failed"}
    assert CANARY not in "".join(told)
    assert contents(folder) == before
    assert rows_in(query(chat, model, COUNT)[0]) == [["4"]]


def test_the_process_refuses_them_itself_whatever_word_they_start_with(folder):
    before = contents(folder)
    column = {"name": "id", "type": "integer", "unit": "", "values": []}
    tables = {"orders": [column | {"has_all_values": False, "empty_count": 0}]}
    answered = []
    for sql in attempts(folder):
        order = {"sql": sql, "tables": tables, "max_characters": 1000}
        with closing(ChildProcess(ENGINE, order)) as child:
            child.tell({})
            last = next(message for message in child if message.keys() & {"refusal", "rows"})
        if "refusal" not in last:
            answered.append(sql)
    assert answered == []
    assert contents(folder) == before


def test_another_owners_table_cannot_be_named_even_just_after_it_was_queried(chat, model):
    other = User.objects.create_user("other")
    theirs = spreadsheet(other, "salaries.csv", f"name,pay\n{CANARY},1\nb,2\n")
    namesake = spreadsheet(other, "orders.csv", f"id,region\n1,{CANARY}\n2,b\n")
    their_chat = chat_with(browser_of(other), other, theirs, namesake)
    assert CANARY in query(their_chat, model, "SELECT * FROM salaries, orders")[0]
    refused, own = query(chat, model, "SELECT * FROM salaries", "SELECT * FROM orders")
    assert "no such table" in refused
    assert "North" in own
    assert CANARY not in str(model.asked[-1])


def test_the_process_has_none_of_the_servers_secrets(chat, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", CANARY)
    environments = []
    popen = subprocess.Popen

    def start(*arguments, env, **options):
        environments.append(env)
        return popen(*arguments, env=env, **options)

    monkeypatch.setattr("subprocess.Popen", start)
    query(chat, model, COUNT)
    [environment] = environments
    assert CANARY not in str(environment)


@pytest.mark.parametrize(
    "sql",
    [
        ENDLESS + "SELECT count(*) FROM n",
        "SELECT count(*) FROM " + ", ".join(f"orders AS o{number}" for number in range(30)),
        "SELECT printf('%.60c', 'a') REGEXP '(a*)*b'",
    ],
    ids=["recursion", "cross join", "regular expression"],
)
def test_an_endless_query_is_killed(chat, model, monkeypatch, children, sql):
    monkeypatch.setattr(engine, "MAX_SECONDS", 1)
    [told] = query(chat, model, sql)
    assert "stopped after 1 seconds" in told
    assert children[0].process.poll() is not None


def test_an_endless_result_is_cut(chat, model):
    [told] = query(chat, model, ENDLESS + "SELECT i FROM n")
    assert len(rows_in(told)) == 200


def test_a_huge_value_is_refused(chat, model):
    doubling = (
        "WITH RECURSIVE d(t) AS (SELECT 'x' UNION ALL SELECT t || t FROM d) "
        "SELECT max(length(t)) FROM d"
    )
    zeros, random, doubled = query(
        chat, model, "SELECT zeroblob(1e9)", "SELECT randomblob(1e9)", doubling
    )
    assert "zeroblob cannot be used" in zeros
    assert "randomblob cannot be used" in random
    assert "too big" in doubled


def test_a_huge_sort_runs_out_of_its_own_memory_and_writes_nothing_to_disk(
    chat, model, monkeypatch, tmp_path
):
    monkeypatch.setattr(engine, "MAX_SECONDS", 60)
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    # SQLite deletes a temporary file as it opens it, which still changes the folder's time.
    changed_at = temporary.stat().st_mtime_ns
    [told] = query(chat, model, ENDLESS + "SELECT printf('%.9000c', 'x') || i FROM n ORDER BY 1")
    assert "too much memory" in told
    assert temporary.stat().st_mtime_ns == changed_at


def test_too_many_cells_are_not_loaded(chat, model, monkeypatch):
    monkeypatch.setattr(engine, "MAX_CELLS", 10)
    all_columns, two = query(chat, model, "SELECT * FROM orders", "SELECT id, zip FROM orders")
    assert "Name fewer columns" in all_columns
    assert len(rows_in(two)) == 4


def test_an_askers_queries_run_one_by_one(chat, model, monkeypatch):
    children, running = [], []

    def start(*arguments):
        children.append(ChildProcess(*arguments))
        running.append(sum(child.process.returncode is None for child in children))
        return children[-1]

    monkeypatch.setattr(engine, "ChildProcess", start)
    told = query(chat, model, *(f"SELECT {number}" for number in range(8)))
    assert list(map(rows_in, told)) == [[[str(number)]] for number in range(8)]
    assert max(running) == 1


def test_an_asker_with_many_slow_queries_leaves_a_slot_for_the_others(monkeypatch):
    started, released = [], threading.Event()

    def execute(sql, *_):
        started.append(sql)
        assert sql == "quick" or released.wait(30)

    async def ask():
        def run(sql, visitor):
            return asyncio.create_task(engine.run(sql, None, 100, Asker(visitor=visitor)))

        slow = [run("slow", "a") for _ in range(4)]
        await asyncio.wait_for(run("quick", "b"), 10)
        slow += [run("slow", "b"), run("slow", "c")]
        await asyncio.sleep(0.3)
        running = started.count("slow")
        released.set()
        await asyncio.gather(*slow)
        return running

    monkeypatch.setattr(engine, "_execute", execute)
    assert asyncio.run(ask()) == engine.QUERIES_AT_ONCE


def test_a_query_that_never_gets_its_turn_is_told_so(chat, model, monkeypatch):
    monkeypatch.setattr(engine, "_slots", threading.Semaphore(0))
    monkeypatch.setattr(engine, "MAX_WAIT_SECONDS", 0.1)
    assert "busy" in query(chat, model, COUNT)[0]


def test_a_process_that_dies_fails_only_its_query(chat, model, monkeypatch):
    def start(*arguments):
        child = ChildProcess(*arguments)
        child.process.kill()
        return child

    with monkeypatch.context() as patches:
        patches.setattr(engine, "ChildProcess", start)
        assert "stopped unexpectedly" in query(chat, model, COUNT)[0]
    assert rows_in(query(chat, model, COUNT)[0]) == [["4"]]
