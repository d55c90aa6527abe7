"""Stops `pip install` on an unsupported machine, before it tries to build the dependencies."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class MachineHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # Importing the package would need its dependencies.
        runpy.run_path(str(Path(self.root, "gptsmith/machine.py")), run_name="__main__")
