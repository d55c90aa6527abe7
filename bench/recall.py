"""Whether a search finds what a question needs. `bench.knowledge` runs these.

DATA holds documents/{filings,reports}/ with PDFs and questions.jsonl, misread/search.json, and for
each set retrieval/SET/{corpus,questions}.jsonl and more/retrieval/SET/questions.jsonl.

The ranking was tuned on the first, third, fifth and so on of the documents' questions and of
covidfaq's, and on the questions in retrieval/. All others are held out.
"""

import json
import logging
import statistics
from contextlib import closing
from functools import cache
from pathlib import Path

from bench.library import add, lines, rows_of, use_reranker
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.knowledge.models import Document
from builder.knowledge.search import search
from builder.providers.models import Connection
from runs.engine import commands
from runs.engine.executor import execute
from runs.engine.models import Conversation, Run, Source
from tests.support.services import StandIn

SETS = ("covidqa-en", "covidfaq-en", "cmrc2018-zh", "drcd-zht", "xquad-zh2en")
# The set whose questions have no answer in each set's texts.
UNRELATED = {"covidqa-en": "xquad-zh2en", "covidfaq-en": "cmrc2018-zh", "drcd-zht": "covidqa-en"}


def documents(data: Path) -> None:
    """Asks each question in a chat, whose stand-in model searches once for it as it was typed."""
    logging.getLogger("runs").setLevel(logging.WARNING)
    with closing(StandIn()) as model:
        Connection.objects.create(name="Stand-in", base_url=f"{model.url}/v1").add_model("stand-in")
        for name in ("filings", "reports"):
            _documents_in(data / "documents" / name, is_one_library=name == "filings")


def _documents_in(folder: Path, is_one_library: bool) -> None:
    paths = sorted(folder.glob("*.pdf"))
    added = add(((path.name, path.read_bytes()) for path in paths), with_pictures=True)
    ids = {path.name: pk for path, pk in zip(paths, added, strict=True)}
    for is_reranked in (False, True):
        use_reranker(is_reranked)
        recalls, lengths = [], []
        for row in rows_of(folder / "questions.jsonl"):
            run = _ask(added if is_one_library else [ids[row["file"]]], row["question"])
            sent = Source.objects.filter(step__run=run).values_list("name", "page")[:5]
            wanted = {(row["file"], page) for page in row["pages"]}
            recalls.append(len(wanted.intersection(sent)) / len(wanted))
            lengths.append(int(run.answer.text))
        print(f"page recall@5, {folder.name}, {_mode(is_reranked)}: {_halves(recalls)}")
        print(f"  characters a search: {statistics.mean(lengths):,.0f}", flush=True)


def _ask(knowledge: list[str], question: str) -> Run:
    owner = Document.objects.get(pk=knowledge[0]).content.owner
    gpt = GPT.objects.create(
        owner=owner, draft=Spec(name="Bench", knowledge=knowledge).model_dump()
    )
    gpt.publish()
    run = commands.send_message(Conversation(gpt=gpt, user=owner), f"search: {question}")
    execute(run.pk)
    return Run.objects.get(pk=run.pk)


def passages(data: Path) -> None:
    """Each text of a corpus is a file. A question counts if a relevant one is among five hits."""
    for is_reranked in (False, True):
        recalls = []
        for name in SETS:
            _corpus(data, name)
            use_reranker(is_reranked)
            found = _found(data, name)
            recalls.append(100 * statistics.mean(found))
            figure = _halves(found) if name == "covidfaq-en" else f"{recalls[-1]:.1f}"
            print(f"recall@5, {name}, {_mode(is_reranked)}: {figure}", flush=True)
        print(f"  mean: {statistics.mean(recalls):.1f}")
        mixed = _found(data, "xquad-zh2en", among="cmrc2018-zh")
        print(f"  xquad-zh2en among cmrc2018-zh's texts: {100 * statistics.mean(mixed):.1f}")


@cache
def _corpus(data: Path, name: str) -> dict[str, str]:
    """The ids of a set's documents, by the set's own."""
    [path] = data.glob(f"**/retrieval/{name}/corpus.jsonl")
    rows = rows_of(path)
    ids = add((f"{row['id']}.txt", row["text"].encode()) for row in rows)
    return {row["id"]: pk for row, pk in zip(rows, ids, strict=True)}


def _found(data: Path, name: str, among: str = "") -> list[float]:
    """For each question, 1 if a relevant text is found and would be sent to the model."""
    ids = _corpus(data, name)
    searched = [*ids.values(), *(_corpus(data, among).values() if among else [])]
    found = []
    for row in lines(data / "more", name, "questions"):
        wanted = {ids[text_id] for text_id in row["relevant"]}
        hits = search(searched, row["question"])
        found.append(float(any(hit.is_relevant and hit.document.pk in wanted for hit in hits)))
    return found


def relevance(data: Path) -> None:
    """How often a search says that nothing is relevant, for its own questions and for others'."""
    for name, other in UNRELATED.items():
        ids = list(_corpus(data, name).values())
        use_reranker(True)
        for asked in (name, other):
            questions = [row["question"] for row in lines(data / "more", asked, "questions")[:100]]
            count = sum(not any(hit.is_relevant for hit in search(ids, q)) for q in questions)
            print(f"nothing relevant in {name}: {count} of {len(questions)} questions of {asked}")


def cases(data: Path) -> None:
    """Small libraries in which the right file must come first."""
    all_cases = json.loads((data / "misread/search.json").read_bytes())
    for mode in ("keywords only", _mode(False), _mode(True)):
        failed = []
        for case in all_cases:
            files = [(name, text.encode()) for name, text in case["files"].items()]
            ids = add(files, with_vectors=mode != "keywords only")
            use_reranker(mode == _mode(True))
            [first, *_] = search(ids, case["query"])
            has_text = case.get("passage_contains", "") in first.passage.text
            if not (first.is_relevant and first.document.name == case["first"] and has_text):
                failed.append(case["query"])
        print(f"cases, {mode}: {len(all_cases) - len(failed)} of {len(all_cases)}", *failed)


def _mode(is_reranked: bool) -> str:
    return "reranked" if is_reranked else "not reranked"


def _halves(recalls: list[float]) -> str:
    whole, tuned, held_out = (
        100 * statistics.mean(each) for each in (recalls, recalls[::2], recalls[1::2])
    )
    return f"{whole:.1f} (tuned on {tuned:.1f}, held out {held_out:.1f})"
