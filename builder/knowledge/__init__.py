"""The knowledge base: stored files, their passages, and search over them.

A file is stored by `Document.objects.add`. A worker then runs `ingest`, which has `reader_process`
read it with one of `readers`, and stores its passages. `embedding.vectors` gives those their
vectors, and `search` finds them.
"""
