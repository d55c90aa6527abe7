"""Functions: what a builder lets a GPT call. `kinds` has the interface, `registry` the table."""
