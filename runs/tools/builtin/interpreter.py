"""run_python: one sandbox for a run, with the conversation's files in its folder."""

import asyncio
import shutil
from contextlib import AsyncExitStack, suppress
from pathlib import PurePosixPath
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.utils.translation import gettext_lazy

from builder.knowledge.models import Document
from builder.lib.database import in_thread, release_connection
from builder.lib.text import storable
from builder.sandbox import folder, pool
from builder.sandbox.process import Sandbox
from runs.tools import files
from runs.tools.base import (
    FolderResult,
    StoredFile,
    Tool,
    ToolContext,
    ToolResult,
    define_tool,
    progress,
)
from runs.tools.cards import Card, CardBody, ShownCall

NAME = "run_python"
MAX_NEW_FILES = 50
NAMES_SHOWN = 50
DESCRIPTION = (
    "Run Python, with numpy, pandas, matplotlib, openpyxl and Pillow. It has no network and no "
    "subprocesses. You get what it prints and its last expression. The user sees its figures, and "
    "can download the files that it writes in the working folder; do not link to them. Variables "
    "last until your answer ends, and files for the whole conversation."
)
FRESH = "[This is a new Python process. Earlier variables are gone; the files are still here.]"


def tools(context: ToolContext) -> list[Tool]:
    if pool.unavailable_reason():
        return []
    session = InterpreterSession(context)
    description = DESCRIPTION
    newest_names = list(session.inputs())[-NAMES_SHOWN:]
    if newest_names:
        description += f" The folder has: {', '.join(newest_names)}."
    definition = define_tool(NAME, description, code=(str, ""))
    return [Tool(definition, session.run, close=session.close)]


class InterpreterSession:
    """The sandbox of one run. It starts at the first call, and keeps variables between calls."""

    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._exit_stack = AsyncExitStack()
        self._one_call_at_a_time = asyncio.Lock()
        self._sandbox: Sandbox | None = None
        # The files as they were when they were last stored.
        self._known: dict[str, folder.FileFingerprint] = {}
        self._has_variables = False
        self._has_run = False

    def inputs(self) -> dict[str, str]:
        """Where each file is stored, by its name, the oldest first."""
        spec = self._context.spec
        marked = Document.objects.filter(pk__in=set(spec.interpreter_files) & set(spec.knowledge))
        marked |= Document.objects.filter(
            pk__in=spec.uploads, content__owner__in=self._context.file_owners
        )
        rows = marked.order_by("created_at").values_list("name", "content__file", "content__size")
        from_spec = [
            StoredFile(name=name, file=file, size=size, picture="") for name, file, size in rows
        ]
        return {file.name: file.file for file in self._context.conversation.files(from_spec)}

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        async with self._one_call_at_a_time:
            if not self._sandbox:
                # A run and the GPTs that it calls have one conversation object between them.
                taking = pool.sandbox("interpreter", holder=self._context.conversation)
                self._sandbox = await self._exit_stack.enter_async_context(taking)
                await in_thread(self._fill)
            sandbox = self._sandbox
            return await in_thread(lambda: self._run(sandbox, arguments["code"]))

    async def close(self) -> None:
        await self._exit_stack.aclose()

    def _fill(self) -> None:
        """Copies the conversation's files into the sandbox's folder."""
        assert self._sandbox
        top = self._sandbox.folder
        room = self._sandbox.limits.disk_bytes * 3 // 4
        # If they do not all fit, the newest do.
        for name, stored in list(self.inputs().items())[::-1][: folder.MAX_ENTRIES // 2]:
            path = top / _inside(name)
            with suppress(OSError):
                size = default_storage.size(stored)
                if size <= room:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with default_storage.open(stored) as source, path.open("xb") as copy:
                        shutil.copyfileobj(source, copy)
                    room -= size
        self._known = folder.files(top)

    def _run(self, sandbox: Sandbox, code: str) -> ToolResult:
        has_lost_variables = not self._has_variables and (
            self._has_run or self._context.conversation.has_used(NAME)
        )
        release_connection()
        cell = sandbox.run(code, say=progress.get())
        self._has_run = True
        self._has_variables = not cell.ended
        lines = [FRESH] if has_lost_variables else []
        if cell.output.rstrip():
            lines.append(cell.output.rstrip())
        if cell.ended:
            self._fill()
            lines.append(f"{cell.ended} Its variables are gone, and the files are as they were.")
            return ToolResult(text="\n".join(lines), failed=True)
        before = self._known
        stored, not_kept = self._store_changed_files(sandbox)
        removed = [storable(name) for name in before if name not in self._known]
        if stored:
            lines.append(f"Files for the user: {', '.join(file.name for file in stored)}")
        if not_kept:
            lines.append(f"Not kept, as they are too many or too large: {', '.join(not_kept[:20])}")
            # A file that was renamed, and could not be kept under its new name, must not be lost.
            removed = []
        text = "\n".join(lines) or "It ran, and printed nothing."
        return FolderResult(text=text, failed=not cell.succeeded, files=stored, removed=removed)

    def _store_changed_files(self, sandbox: Sandbox) -> tuple[list[StoredFile], list[str]]:
        """Stores the files that the code wrote. Also returns the names of those it could not."""
        before = self._known
        self._known = folder.files(sandbox.folder)
        changed = [name for name, state in self._known.items() if before.get(name) != state]
        stored: list[StoredFile] = []
        not_kept: list[str] = []
        room = self._context.conversation.free_bytes() if changed else 0
        for name in sorted(changed, key=lambda name: (self._known[name].modified_ns, name)):
            size = self._known[name].size
            with suppress(OSError):
                if size <= room and len(stored) < MAX_NEW_FILES:
                    with folder.open_file(sandbox.folder, name) as file:
                        copy = File(file, "output")
                        copy.size = size
                        stored.append(files.store(name, copy))
                    room -= size
                    continue
            not_kept.append(storable(name))
        return stored, not_kept


def _inside(name: str) -> PurePosixPath:
    """A path that stays in the folder, with parts that a file system takes."""
    parts = [part for part in name.split("/") if part not in ("", ".", "..")]
    return PurePosixPath(
        *(part.encode()[-255:].decode(errors="ignore") for part in parts or ["file"])
    )


def _card_body(call: ShownCall) -> CardBody:
    code = str(call.arguments.get("code", ""))
    if not code:
        return CardBody(is_open=call.is_running)
    return CardBody("chat/steps/python.html", {"code": code}, is_open=call.is_running)


# Its result is public, as the sandbox has only files that the asker may read.
CARDS = {NAME: Card("code", gettext_lazy("Run Python"), body=_card_body, result_is_public=True)}
