"""The Knowledge page, and the page of one collection."""
