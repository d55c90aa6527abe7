"""Makes matplotlib save its figures as files, and draw Chinese. It is loaded only if asked for."""

import logging
import sys
from importlib.machinery import ModuleSpec, PathFinder
from itertools import count
from pathlib import Path
from typing import Any, cast

CHINESE_FONT = Path(__file__).resolve().parents[1] / "fonts/NotoSansSC-Regular.ttf"


class PatchingImportHook:
    """An import hook that changes a module once it is loaded."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in PATCHES:
            return None
        spec: Any = PathFinder.find_spec(name, path)
        if not spec:
            return None
        load = spec.loader.exec_module

        def load_and_patch(module: Any) -> None:
            load(module)
            PATCHES[name](module)

        spec.loader.exec_module = load_and_patch
        return cast(ModuleSpec, spec)


def show(*args: Any, **kwargs: Any) -> None:
    """Saves and closes the open figures, but for those saved as pictures that the user gets."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if not pyplot:
        return
    try:
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            if figure.get_axes() and not any(map(_is_kept, getattr(figure, "saved_as", []))):
                figure.savefig(_unused_path(), dpi=130, bbox_inches="tight")
    finally:
        pyplot.close("all")


def _unused_path() -> Path:
    paths = (Path.home() / f"figure-{number}.png" for number in count(1))
    return next(path for path in paths if not path.exists())


def _is_kept(path: Path) -> bool:
    """Whether the user gets this file: it is in the sandbox's folder, and not hidden."""
    home = Path.home().resolve()
    return path.is_relative_to(home) and "/." not in f"/{path.relative_to(home)}" and path.exists()


def _add_chinese_font(fonts: Any) -> None:
    """Puts our font after whichever the code names, as models name absent ones such as SimHei."""
    chinese = str(CHINESE_FONT)
    find = fonts.fontManager._find_fonts_by_props

    def find_with_chinese(*args: Any, **kwargs: Any) -> list[str]:
        return [*find(*args, **kwargs), chinese]

    fonts.fontManager._find_fonts_by_props = find_with_chinese
    fonts.fontManager.addfont(chinese)


def _record_saves(module: Any) -> None:
    save = module.Figure.savefig

    def savefig(figure: Any, fname: Any, **kwargs: Any) -> None:
        save(figure, fname, **kwargs)
        if str(fname).lower().endswith((".png", ".jpg", ".jpeg", ".webp")):
            figure.saved_as = [*getattr(figure, "saved_as", []), Path(str(fname)).resolve()]

    module.Figure.savefig = savefig


def _replace_show(pyplot: Any) -> None:
    pyplot.show = show


PATCHES = {
    "matplotlib.font_manager": _add_chinese_font,
    "matplotlib.figure": _record_saves,
    "matplotlib.pyplot": _replace_show,
}


def install() -> None:
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    sys.meta_path.insert(0, PatchingImportHook())
