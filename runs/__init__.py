"""Answering: the engine, its tools, and the page and the API that people reach it by."""
