"""The engine: it stores messages, runs their answers step by step, and says who may see what."""
