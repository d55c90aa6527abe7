#!/usr/bin/env python
from gptsmith.cli import main

if __name__ == "__main__":
    main()
