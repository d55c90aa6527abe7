"""run_python: one sandbox for a run, with the conversation's files in its folder."""

import asyncio
import shutil
from contextlib import AsyncExitStack, suppress
from pathlib import PurePosixPath
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage

from builder.knowledge.models import Document
from builder.lib.database import in_thread, release
from builder.lib.text import storable
from builder.sandbox import folder, pool
from builder.sandbox.process import Sandbox
from runs.tools import files
from runs.tools.base import StoredFile, Tool, ToolContext, ToolResult, define_tool, progress

NAME = "run_python"
MAX_NEW_FILES = 50
NAMES_SHOWN = 50
ABOUT = (
    "Run Python, with numpy, pandas, matplotlib, openpyxl and Pillow. It has no network and no "
    "subprocesses. You get what it prints and its last expression. The user sees its figures, and "
    "can download the files that it writes in the working folder; do not link to them. Variables "
    "last until your answer ends, and files for the whole conversation."
)
FRESH = "[This is a new Python process. Earlier variables are gone; the files are still here.]"


def tools(setting: ToolContext) -> list[Tool]:
    if pool.why_not():
        return []
    session = InterpreterSession(setting)
    names = ", ".join(list(session.inputs())[-NAMES_SHOWN:])
    running = define_tool(
        NAME, f"{ABOUT} The folder has: {names}." if names else ABOUT, code=(str, "")
    )
    return [Tool(running, session.run, close=session.close)]


class InterpreterSession:
    def __init__(self, setting: ToolContext) -> None:
        self._setting = setting
        self._stack, self._turn = AsyncExitStack(), asyncio.Lock()
        self._sandbox: Sandbox | None = None
        # The files as they were when they were last stored.
        self._known: dict[str, tuple[int, ...]] = {}
        self._has_variables = self._has_run = False

    def inputs(self) -> dict[str, str]:
        """Where each file is stored, by its name, the oldest first."""
        spec = self._setting.spec
        marked = Document.objects.filter(pk__in=set(spec.interpreter_files) & set(spec.knowledge))
        marked |= Document.objects.filter(
            pk__in=spec.uploads, content__owner__in=self._setting.owners
        )
        rows = marked.order_by("created_at").values_list("name", "content__file", "content__size")
        given = [
            StoredFile(name=name, file=file, size=size, picture="") for name, file, size in rows
        ]
        return {file.name: file.file for file in self._setting.conversation.files(given)}

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        async with self._turn:
            if not self._sandbox:
                # A run and the GPTs that it calls have one conversation object between them.
                taking = pool.sandbox("interpreter", holder=self._setting.conversation)
                self._sandbox = await self._stack.enter_async_context(taking)
                await in_thread(self._fill)
            sandbox = self._sandbox
            return await in_thread(lambda: self._run(sandbox, arguments["code"]))

    async def close(self) -> None:
        await self._stack.aclose()

    def _fill(self) -> None:
        assert self._sandbox
        top, room = self._sandbox.folder, self._sandbox.limits.disk_bytes * 3 // 4
        # If they do not all fit, the newest do.
        for name, stored in list(self.inputs().items())[::-1][: folder.MAX_ENTRIES // 2]:
            path = top / _inside(name)
            with suppress(OSError):
                if (size := default_storage.size(stored)) <= room:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with default_storage.open(stored) as source, path.open("xb") as copy:
                        shutil.copyfileobj(source, copy)
                    room -= size
        self._known = folder.files(top)

    def _run(self, sandbox: Sandbox, code: str) -> ToolResult:
        lost = not self._has_variables and (
            self._has_run or self._setting.conversation.has_used(NAME)
        )
        release()
        ran = sandbox.run(code, say=progress.get())
        self._has_run, self._has_variables = True, not ran.ended
        lines = [FRESH if lost else "", ran.output.rstrip()]
        if ran.ended:
            self._fill()
            lines.append(f"{ran.ended} Its variables are gone, and the files are as they were.")
            return ToolResult(text="\n".join(filter(None, lines)), failed=True)
        before = self._known
        stored, left = self._collect(sandbox)
        # A file that was renamed, and could not be kept under its new name, must not be lost.
        removed = [] if left else [storable(name) for name in before if name not in self._known]
        lines.append(
            f"Files for the user: {', '.join(file.name for file in stored)}" if stored else ""
        )
        lines.append(
            f"Not kept, as they are too many or too large: {', '.join(left[:20])}" if left else ""
        )
        text = "\n".join(filter(None, lines)) or "It ran, and printed nothing."
        return ToolResult(text=text, failed=not ran.succeeded, files=stored, removed=removed)

    def _collect(self, sandbox: Sandbox) -> tuple[list[StoredFile], list[str]]:
        before, self._known = self._known, folder.files(sandbox.folder)
        changed = [name for name, state in self._known.items() if before.get(name) != state]
        stored: list[StoredFile] = []
        left: list[str] = []
        room = self._setting.conversation.room() if changed else 0
        for name in sorted(changed, key=lambda name: (self._known[name][2], name)):
            size = self._known[name][1]
            with suppress(OSError):
                if size <= room and len(stored) < MAX_NEW_FILES:
                    with folder.opened(sandbox.folder, name) as file:
                        copy = File(file, "output")
                        copy.size = size
                        stored.append(files.store(name, copy))
                    room -= size
                    continue
            left.append(storable(name))
        return stored, left


def _inside(name: str) -> PurePosixPath:
    """A path that stays in the folder, with parts that a file system takes."""
    parts = [part for part in name.split("/") if part not in ("", ".", "..")]
    return PurePosixPath(
        *(part.encode()[-255:].decode(errors="ignore") for part in parts or ["file"])
    )
