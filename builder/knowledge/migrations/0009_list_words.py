from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from builder.knowledge.matching.words import WordCollector

SLOT_SIZE = 2**20


def list_words(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Lists the words of every stored reading, as a rereading may be about to switch to one."""
    alias = editor.connection.alias
    passages = apps.get_model("knowledge", "Passage").objects.using(alias)
    wordlists = apps.get_model("knowledge", "Wordlist").objects.using(alias)
    first_id = 0
    while (
        first := passages.filter(pk__gte=first_id)
        .order_by("pk")
        .values_list("pk", "content")
        .first()
    ):
        first_id = first[0] - first[0] % SLOT_SIZE
        reading = passages.filter(pk__gte=first_id, pk__lt=first_id + SLOT_SIZE).order_by("pk")
        collector = WordCollector()
        for heading, text in reading.values_list("heading", "text").iterator(1000):
            collector.add(f"{heading}\n{text}")
        found = collector.finish()
        wordlists.create(
            id=first_id,
            content_id=first[1],
            languages=found.languages,
            words=found.words,
            characters=found.characters,
        )
        first_id += SLOT_SIZE


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0008_wordlist")]
    operations = [migrations.RunPython(list_words, migrations.RunPython.noop)]
