"""Finds what else in a set of files counts as a word of a query.

Stored terms are English stems, whatever the language. Each file also has a list of its words as
they are written (`words`), and those of a scope make its `vocabulary`. When a query is asked, its
words are compared with that vocabulary: by `inflections`, `compounds`, `spelling` and `chinese`.
So no passage needs a language of its own, and no word can come from a file that is out of scope.
"""
