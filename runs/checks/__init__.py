"""Checks: saved questions that are run and graded, to compare variants of a GPT."""
