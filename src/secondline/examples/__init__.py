"""Runnable examples. Each module defines `write(folder)`, which returns the plans that it wrote."""

import pkgutil
from importlib import import_module
from pathlib import Path

from secondline.core.errors import BadInput, nearest


def example_names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]


def write_example(name: str, folder: Path) -> list[Path]:
    if name not in example_names():
        hint = nearest(name, example_names()) or f" Choose from {', '.join(example_names())}."
        raise BadInput(f"There is no example called '{name}'.{hint}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} already holds something: choose another --out, or remove it.")
    folder.mkdir(parents=True, exist_ok=True)
    return import_module(f"{__name__}.{name.replace('-', '_')}").write(folder)
