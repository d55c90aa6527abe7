from django.db import migrations

# The terms are made by `builder.knowledge.terms`; FTS5 only has to split them at spaces.
INDEX = """
CREATE VIRTUAL TABLE knowledge_terms USING fts5(
    terms, content='knowledge_passage', content_rowid='id', detail=none, columnsize=0,
    tokenize="ascii tokenchars '-_.'"
)"""
ON_INSERT = """
CREATE TRIGGER knowledge_terms_insert AFTER INSERT ON knowledge_passage BEGIN
    INSERT INTO knowledge_terms (rowid, terms) VALUES (new.id, new.terms);
END"""
ON_DELETE = """
CREATE TRIGGER knowledge_terms_delete AFTER DELETE ON knowledge_passage BEGIN
    INSERT INTO knowledge_terms (knowledge_terms, rowid, terms)
    VALUES ('delete', old.id, old.terms);
END"""


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0001_initial")]
    operations = [migrations.RunSQL([INDEX, ON_INSERT, ON_DELETE])]
