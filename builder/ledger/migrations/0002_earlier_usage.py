"""Enters what was counted before the ledger, so that no budget or figure changes.

Daily totals were kept for each user, link and key, without the split into read and written.
"""

from collections import Counter
from datetime import date
from typing import Any

from django.db import migrations
from django.db.models import F, Sum
from django.db.models.functions import Coalesce, TruncDate


def enter(apps: Any, editor: Any) -> None:
    def rows(name: str) -> Any:
        return apps.get_model(name).objects.using(editor.connection.alias)

    Entry, entries = apps.get_model("ledger.Entry"), []
    left = Counter[tuple[int, date]]()
    for usage in rows("accounts.Usage").values("user", "day", "tokens"):
        left[usage["user"], usage["day"]] = usage["tokens"]

    def add(user: int, day: date, tokens: int, **fields: Any) -> None:
        if tokens > 0:
            left[user, day] -= tokens
            entries.append(Entry(user_id=user, day=day, prompt_tokens=tokens, **fields))

    spends = rows("gpts.Spend").values_list(
        "link__gpt__owner", "day", "tokens", "link", "link__gpt"
    )
    for user, day, tokens, link, gpt in spends:
        add(user, day, tokens, link_id=link, gpt_id=gpt, channel="chat")
    keys = rows("accounts.ApiKey").values_list("user", "spent_on", "spent", "pk")
    for user, day, tokens, key in keys:
        add(user, day, tokens, key_id=key, channel="api")
    signed_in = rows("engine.Step").filter(
        run__conversation__kind="chat", run__conversation__link=None
    )
    by_day = signed_in.values_list(
        "run__conversation__user", TruncDate("run__created_at"), "run__conversation__gpt"
    )
    tokens = Sum(F("prompt_tokens") + F("completion_tokens"))
    for user, day, gpt, total in by_day.order_by().annotate(total=tokens):
        add(user, day, min(total, left[user, day]), gpt_id=gpt, channel="chat")
    for (user, day), rest in list(left.items()):
        add(user, day, rest)

    failed = rows("engine.Run").filter(status__in=("failed", "limited"))
    for event, found, to in [
        ("conversation", rows("engine.Conversation"), ""),
        ("failure", failed, "conversation__"),
    ]:
        payer = Coalesce(f"{to}user", f"{to}gpt__owner")
        chats = found.filter(**{f"{to}kind": "chat"})
        for user, day, link, gpt in chats.values_list(
            payer, TruncDate("created_at"), f"{to}link", f"{to}gpt"
        ):
            entries.append(
                Entry(event=event, user_id=user, day=day, link_id=link, gpt_id=gpt, channel="chat")
            )
    rows("ledger.Entry").bulk_create(entries, 500)

    Total = apps.get_model("ledger.Total")
    for column in ("user_id", "link_id", "key_id"):
        days = rows("ledger.Entry").exclude(**{column: None}).values_list(column, "day")
        totals = [
            Total(payer=column, payer_id=pk, day=day, tokens=total)
            for pk, day, total in days.annotate(total=tokens)
        ]
        rows("ledger.Total").bulk_create(totals, 500)


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0001_initial"),
        ("accounts", "0001_initial"),
        ("gpts", "0001_initial"),
        ("engine", "0001_initial"),
    ]

    operations = [migrations.RunPython(enter)]
