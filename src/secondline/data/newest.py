"""Choose the newest of the files that match a pattern."""

import glob
import re
from datetime import date
from pathlib import Path

from secondline.core.errors import BadInput

_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])(?:[-_.]?(0[1-9]|[12]\d|3[01]))?(?!\d)")


def is_pattern(path: Path, folder: Path) -> bool:
    return bool(re.search(r"[*?\[]", str(path))) and not (folder / path).exists()


def matching_files(path: Path, folder: Path) -> list[Path]:
    """Less the lock files that Excel keeps beside an open workbook."""
    found = (folder / name for name in glob.glob(str(path), root_dir=folder))
    return sorted(each for each in found if not each.name.startswith("~$"))


def newest_file(path: Path, folder: Path, as_of: date | None) -> Path:
    """By the date in the names if all have one, and then not after `as_of`; otherwise by time of change."""
    if not is_pattern(path, folder):
        return folder / path
    found = matching_files(path, folder)
    if not found:
        raise BadInput(f"No file matches {folder / path}.")
    dates = {each: _date_in("/".join(each.parts[-len(path.parts) :])) for each in found}
    if not all(dates.values()):
        return max(found, key=lambda each: (each.stat().st_mtime_ns, each))
    due = [each for each in found if as_of is None or dates[each] <= as_of.timetuple()[:3]]
    if not due:
        raise BadInput(f"Every file that matches {folder / path} is dated after {as_of}.")
    return max(due, key=lambda each: (dates[each], each))


def _date_in(name: str) -> tuple[int, ...]:
    found = _DATE.findall(name)
    return tuple(int(part or 0) for part in found[-1]) if found else ()
