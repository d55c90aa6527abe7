"""The views of the Knowledge page and of a collection's page."""
