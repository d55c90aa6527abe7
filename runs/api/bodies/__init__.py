"""The bodies of requests. Their class names and docstrings are published in openapi.json."""
