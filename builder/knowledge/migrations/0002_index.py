from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# The terms are made by `builder.knowledge.search_terms`; FTS5 only has to split them at spaces.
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

# Both indexes follow from the tables, so a copy of the tables alone is a whole copy.
POSTGRESQL = """
CREATE EXTENSION IF NOT EXISTS vector;

ALTER TABLE knowledge_passage ADD lexemes tsvector
    GENERATED ALWAYS AS (array_to_tsvector(string_to_array(terms, ' '))) STORED;
CREATE INDEX knowledge_terms ON knowledge_passage USING gin (lexemes);

CREATE TABLE knowledge_embedding (
    id bigint PRIMARY KEY, content_id bigint NOT NULL, embedding halfvec NOT NULL
);
CREATE INDEX ON knowledge_embedding (content_id);
CREATE FUNCTION knowledge_embed() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE bytes bytea;
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        DELETE FROM knowledge_embedding;
    ELSIF TG_OP = 'DELETE' THEN
        DELETE FROM knowledge_embedding WHERE id BETWEEN old.id AND old.id + old.count - 1;
    ELSE
        -- Joining unpacks it once, and not for each byte.
        bytes := new.data || ''::bytea;
        INSERT INTO knowledge_embedding
        SELECT new.id + n, new.content_id, ARRAY(
            SELECT (get_byte(bytes, n * size + i) # 128) - 128
            FROM generate_series(0, size - 1) i
        )::halfvec
        FROM generate_series(0, new.count - 1) n, (SELECT length(bytes) / new.count AS size) _;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER knowledge_embed AFTER INSERT OR DELETE ON knowledge_vectors
    FOR EACH ROW EXECUTE FUNCTION knowledge_embed();
CREATE TRIGGER knowledge_embed_none AFTER TRUNCATE ON knowledge_vectors
    EXECUTE FUNCTION knowledge_embed();
"""


def create(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    is_sqlite = editor.connection.vendor == "sqlite"
    for statement in [INDEX, ON_INSERT, ON_DELETE] if is_sqlite else [POSTGRESQL]:
        editor.execute(statement, None)


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0001_initial")]
    operations = [migrations.RunPython(create)]
