"""Calls a function whose body the builder wrote, in a sandbox of its own."""

import asyncio
from typing import Any

from builder.functions.action import Action, ActionResult
from builder.functions.schema import PythonFunction
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.sandbox import pool


def actions(function: PythonFunction) -> list[Action]:
    async def call(
        arguments: dict[str, Any], credential: Credential, allowed: AllowedHosts
    ) -> ActionResult:
        values = {name: arguments.get(name) for name in function.parameters["properties"]}
        try:
            async with pool.sandbox("function") as sandbox:
                ran = await asyncio.to_thread(sandbox.run, function.code, values)
        except pool.SandboxUnavailable as error:
            return ActionResult(str(error), failed=True)
        return ActionResult(
            f"{ran.output}{ran.ended}".strip() or "It returned nothing.", not ran.succeeded
        )

    about = (function.name, function.description, function.parameters)
    return [Action(*about, "Python", "", read_only=True, confirm=None, call=call)]
