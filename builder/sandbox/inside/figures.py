"""Makes matplotlib save its figures as files, and draw Chinese. It is loaded only if asked for."""

import logging
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any


class Hook:
    """An import hook that changes a module once it is loaded."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in CHANGES else None
        if spec:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (load(module), CHANGES[name](module))
        return spec or None


def show(*args: Any, **kwargs: Any) -> None:
    """Saves and closes the open figures, but for those saved as pictures that the user gets."""
    if not (pyplot := sys.modules.get("matplotlib.pyplot")):
        return
    try:
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            if figure.get_axes() and not any(map(_is_kept, getattr(figure, "saved_as", []))):
                paths = (Path.home() / f"figure-{number}.png" for number in count(1))
                figure.savefig(
                    next(p for p in paths if not p.exists()), dpi=130, bbox_inches="tight"
                )
    finally:
        pyplot.close("all")


def _is_kept(path: Path) -> bool:
    home = Path.home().resolve()
    return path.is_relative_to(home) and "/." not in f"/{path.relative_to(home)}" and path.exists()


def _with_chinese(fonts: Any) -> None:
    """Models name fonts that are not here, such as SimHei, so ours follows whichever they name."""
    package = find_spec("zhplot")
    assert package and package.origin
    chinese = str(Path(package.origin).parent / "fonts/NotoSansSC-Regular.ttf")
    find = fonts.fontManager._find_fonts_by_props
    fonts.fontManager._find_fonts_by_props = lambda *args, **kwargs: [
        *find(*args, **kwargs),
        chinese,
    ]
    fonts.fontManager.addfont(chinese)


def _noting_saves(module: Any) -> None:
    save = module.Figure.savefig

    def savefig(figure: Any, fname: Any, **kwargs: Any) -> None:
        save(figure, fname, **kwargs)
        if str(fname).lower().endswith((".png", ".jpg", ".jpeg", ".webp")):
            figure.saved_as = [*getattr(figure, "saved_as", []), Path(str(fname)).resolve()]

    module.Figure.savefig = savefig


def _showing(pyplot: Any) -> None:
    pyplot.show = show


CHANGES = {
    "matplotlib.font_manager": _with_chinese,
    "matplotlib.figure": _noting_saves,
    "matplotlib.pyplot": _showing,
}


def install() -> None:
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    sys.meta_path.insert(0, Hook())
