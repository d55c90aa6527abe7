"""Reranking: a second model reads the query with each of the best passages, and scores it."""
