"""What a model can call: the built-in tools, and the functions that a builder declared."""
