#!/usr/bin/env python
"""The `gptsmith` command, for a checkout."""

from gptsmith.cli import main

if __name__ == "__main__":
    main()
