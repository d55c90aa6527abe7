"""How often an answer that cites nothing is given its own passage, or another.

Usage: python -m bench.attribution DATA, laid out as for bench.knowledge. No model is called.

Each question's passage stands among the four others that share its rarest words. An answer is the
question followed by the set's own answer, and a refusal repeats the question.
"""

import json
import math
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from builder.knowledge.search_terms import terms
from runs.engine.attribution import used

# Where a question's own passage stands among the five.
OWN_POSITION = 2
REFUSALS = {
    "covidqa-en": "I'm sorry, the documents don't say {}. Please check with a specialist.",
    "cmrc2018-zh": "抱歉，资料中没有提到{}。建议您联系客服。",
    "drcd-zht": "抱歉，資料中沒有提到{}。建議您聯繫客服。",
}


def rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def measure(folder: Path) -> Counter[str]:
    texts = {row["id"]: row["text"] for row in rows(folder / "corpus.jsonl")}
    words = {pk: set(terms(text)) for pk, text in texts.items()}
    counts = Counter(word for passage_words in words.values() for word in passage_words)
    tally = Counter[str]()
    for row in rows(folder / "questions.jsonl"):
        question = row["question"].rstrip("?？")
        question_words = set(terms(question))
        scores = {
            pk: sum(math.log(len(texts) / counts[word]) for word in question_words & passage_words)
            for pk, passage_words in words.items()
            if pk not in row["relevant"]
        }
        nearest = [pk for pk, _score in Counter(scores).most_common(4)]
        nearest.insert(OWN_POSITION, row["relevant"][0])
        passages = [texts[pk] for pk in nearest]
        named = set(used(f"{question} {row['answers'][0]}", question, passages))
        refusal = REFUSALS[folder.name].format(question)
        tally["questions"] += 1
        tally["its own passage"] += OWN_POSITION in named
        tally["another passage"] += bool(named - {OWN_POSITION})
        tally["any, for a refusal"] += bool(used(refusal, question, passages))
    return tally


if __name__ == "__main__":
    for name in REFUSALS:
        print(name, dict(measure(Path(sys.argv[1], "retrieval", name))))
