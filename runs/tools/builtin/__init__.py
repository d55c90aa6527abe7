"""The built-in tools. `runs.tools.registry` lists them."""
