"""The JSON objects that each API replies with."""
