"""Stored search terms stay valid when the server moves to a Python with the other stemmer."""

import re
import sys
from pydoc_data.topics import topics

from builder.knowledge import search_terms
from tests.support.processes import ROOT


def test_both_stemmers_give_the_same_terms(monkeypatch):
    pages = [path.read_text() for path in sorted(ROOT.glob("docs/*.md"))]
    words = set(re.findall(r"[\w.-]+", " ".join([*pages, *topics.values()])))
    assert len(words) > 5000
    text = " ".join(sorted(words))
    terms = {}
    for python in [sys.version_info, (3, 15)]:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "version_info", python)
            terms[python] = search_terms.passage_terms("", text)
    assert terms[sys.version_info] == terms[3, 15]
