"""Insights: what happens in a GPT's chats, for its owner."""
