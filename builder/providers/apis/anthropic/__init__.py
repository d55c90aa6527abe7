"""Anthropic's Messages API: its requests, its replies, and the SDK that carries them."""
