"""Import a team's own Python files so that what they define can travel to a worker."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from secondline.core.errors import BadInput


@contextmanager
def importable(folders: Sequence[Path]) -> Iterator[list[Path]]:
    """Makes modules in these folders importable, and afterwards lists the files that were imported from them.

    They are then forgotten. cloudpickle sends the code of a module that it cannot find, so workers need no
    copy, and two plans may each have a `features.py`.
    """
    roots = [folder.resolve() for folder in folders]
    path, before = list(sys.path), set(sys.modules)
    files: list[Path] = []
    # At the end, so that a stray `random.py` beside the model shadows nothing.
    sys.path.extend(map(str, roots))
    importlib.invalidate_caches()
    # Cached bytecode would litter the team's folder, and can outlive an edit made within the same second.
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield files
    finally:
        sys.path[:], sys.dont_write_bytecode = path, writes_bytecode
        for name in sorted(set(sys.modules) - before):
            spec: Any = getattr(sys.modules[name], "__dict__", {}).get("__spec__")
            top = name.partition(".")[0]
            place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
            if place and any(Path(place).is_relative_to(root / own) for root in roots for own in (top, f"{top}.py")):
                files.extend([Path(place)] if spec.origin else [])
                del sys.modules[name]


def run_file(path: Path) -> ModuleType:
    """The module in a file. Call it inside `importable`."""
    if not path.is_file():
        raise BadInput(f"There is no Python file at {path}.")
    module = ModuleType(f"team_code_{path.stem}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module  # Dataclasses look their module up while they are defined.
    try:
        exec(compile(path.read_bytes(), module.__file__, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise BadInput(f"{path} cannot be run: {type(error).__name__}: {error}") from error
    finally:
        del sys.modules[module.__name__]
    return module


@contextmanager
def as_main(modules: Sequence[ModuleType]) -> Iterator[None]:
    """Lends these modules' names to `__main__`, where a pickle made in a script or notebook looks for them."""
    main = vars(sys.modules["__main__"])
    lent = {name: value for each in modules for name, value in vars(each).items() if not name.startswith("__")}
    hidden = {name: main[name] for name in lent if name in main}
    main.update(lent)
    try:
        yield
    finally:
        for name in lent:
            del main[name]
        main.update(hidden)
