"""The code that figures depend on."""

import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import ModuleType

import secondline
from secondline.core.files import digest, file_digest

_PACKAGE = Path(secondline.__file__).parent


@cache
def code_fingerprint() -> str:
    return digest([file_digest(path) for path in sorted(_PACKAGE.rglob("*.py"))])


def installed_packages() -> list[str]:
    """Every package with its version, since a model or a team's check may use any."""
    return sorted({path.name for folder in sys.path if folder for path in Path(folder).glob("*.dist-info")})


def own_modules() -> dict[str, ModuleType]:
    """Loaded modules that no installed package provides: what a team's checks and models import, by file."""
    provided = (sysconfig.get_path("stdlib"), str(_PACKAGE))
    found = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        installed = file.startswith(provided) or "-packages" in file
        if file.endswith(".py") and not installed and not name.endswith("main__") and Path(file).is_file():
            found[file] = module
    return found
