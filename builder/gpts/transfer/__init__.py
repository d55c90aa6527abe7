"""Importing, exporting and duplicating a GPT."""
