"""Writing submissions, which every message from a page makes."""

from builder.lib import sql
from gptsmith.once.models import Submission


def claim(pk: str) -> bool:
    """Records a submission, and says whether it is the first. Of several at once, just one is."""
    return sql.insert_if_new(Submission(id=pk))


def store_reply(pk: str, sealed_reply: bytes) -> None:
    sql.update(Submission, {"sealed_reply": sealed_reply}, id=pk)
