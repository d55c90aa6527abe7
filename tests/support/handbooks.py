"""Five made-up PDFs of 20 pages, each with a sentence for its GPT and a question it answers."""

import json
import os
import random
import textwrap
from dataclasses import dataclass
from pathlib import Path

from tests.support import sample_files

PAGES = 20
SENTENCES_PER_PAGE = 22
FACTS = {
    "staff-handbook": """Full-time staff get 27 days of paid leave a year.
        Expense claims must be sent to payroll within 30 days of the purchase.
        New staff are on probation for 4 months.
        Staff may work from home on up to 3 days a week.
        A doctor's note is needed after 5 days of sickness.""",
    "shop-policy": """Customers may return a lamp within 45 days of delivery.
        Shipping is free for orders over 60 euros.
        Every lamp has a warranty of 3 years.
        Gift cards are valid for 24 months.
        Refunds are paid within 7 days of a return.""",
    "oven-manual": """The oven must stand at least 5 cm from the wall.
        Self-cleaning takes 90 minutes at the highest heat.
        The child lock comes on when the clock key is held for 3 seconds.
        The lamp must be replaced with a bulb of 25 watts.
        The grill can run for 40 minutes before it switches off.""",
    "student-guide": """A late essay loses 5 marks for each day.
        Students may borrow 12 books from the library at a time.
        A dissertation must not be longer than 15,000 words.
        The fee for a resit is 80 pounds.
        Students must attend 70% of their seminars.""",
    "tenant-rules": """Rent must be paid within 3 days of the start of the month.
        Guests may stay for up to 14 nights a year.
        A lost key is replaced for 35 dollars.
        Tenants must give 2 months of notice before they move out.
        The deposit is returned within 21 days of the final inspection.""",
}
SENTENCES = {
    "staff-handbook": "Answer our staff's questions from the handbook",
    "shop-policy": "A friendly help bot for the customers of my lamp shop",
    "oven-manual": "help people use the oven they bought from us, and never guess",
    "student-guide": "I want an assistant that explains the course rules to first-year students.",
    "tenant-rules": "Tell tenants what the house rules say. Don't search the web.",
}
QUESTIONS = {
    "staff-handbook": ("How long is probation?", "4 months"),
    "shop-policy": ("How long do I have to return a lamp?", "45 days"),
    "oven-manual": ("How far from the wall should the oven be?", "5 cm"),
    "student-guide": ("How many books can I borrow?", "12"),
    "tenant-rules": ("What does it cost if I lose my key?", "35"),
}
# The other sentences have one part from each of these.
FILLER = (
    ["The office", "Each team", "The committee", "A supervisor", "The front desk", "Our auditor"],
    ["reviews", "keeps", "signs", "updates", "files", "explains", "checks", "publishes"],
    ["the records", "every request", "the safety notes", "all forms", "the yearly plan"],
    ["when asked.", "as a matter of routine.", "before any change.", "with due care.", "in turn."],
)


@dataclass
class Sample:
    """What a person brings to the home page, and a question with a phrase of its right answer."""

    sentence: str
    file_name: str
    data: bytes
    question: str
    answer: str


def samples():
    """Ours, or those in the JSON file that SAMPLES names: a list of {sentence, file, question,
    answer}."""
    if "SAMPLES" not in os.environ:
        return [Sample(SENTENCES[n], f"{n}.pdf", _pdf(n), *QUESTIONS[n]) for n in FACTS]
    listed = []
    for row in json.loads(Path(os.environ["SAMPLES"]).read_bytes()):
        file = Path(row.pop("file"))
        listed.append(Sample(file_name=file.name, data=file.read_bytes(), **row))
    return listed


def _pdf(name):
    chance = random.Random(name)
    pages = [
        [" ".join(map(chance.choice, FILLER)) for _ in range(SENTENCES_PER_PAGE)]
        for _ in range(PAGES)
    ]
    for page, fact in zip(pages[1::4], FACTS[name].splitlines(), strict=True):
        page.insert(chance.randrange(SENTENCES_PER_PAGE), fact.strip())
    pages[0].insert(0, name.replace("-", " ").title() + ".")
    return sample_files.pdf([textwrap.fill(" ".join(page), 80) for page in pages])
