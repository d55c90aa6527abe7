"""The chat page: its views, its stream, and how it shows messages and runs."""
