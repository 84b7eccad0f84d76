"""The manual's pages, and their fenced blocks.

A comment on the line above a block tells the tests what it is:

    <!-- not run: REASON -->        it cannot run here
    <!-- test: policy -->           YAML of a policy, and not of a plan
    <!-- test: write FILE -->       the reader saves it under this name
    <!-- test: merge into FILE -->  the reader adds these keys to this plan
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
README, TUTORIAL = ROOT / "README.md", ROOT / "docs/tutorial.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(
    r"^(?:<!-- (?P<mark>(?:test|not run): .+) -->\n)?```(?P<language>.*)\n(?P<text>(?s:.*?))^```$", re.M
)


@dataclass
class Block:
    page: Path
    line: int
    language: str
    text: str
    mark: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def runs(self):
        return not self.mark.startswith("not run: ")

    def file(self, action):
        """The file that the block is marked to `write` or `merge into`, if it is."""
        prefix = f"test: {action} "
        return self.mark.removeprefix(prefix) if self.mark.startswith(prefix) else None

    def commands(self):
        lines = (shlex.split(line, comments=True) for line in self.text.replace("\\\n", " ").splitlines())
        return [words for words in lines if words]


def blocks(page):
    text = page.read_text("utf-8")
    return [
        Block(page, text.count("\n", 0, each.start("text")) + 1, each["language"], each["text"], each["mark"] or "")
        for each in FENCED.finditer(text)
    ]


def merged(plan, more):
    """The plan with these keys added or replaced."""
    both = {key for key in more if isinstance(more[key], dict) and isinstance(plan.get(key), dict)}
    return plan | {key: merged(plan[key], value) if key in both else value for key, value in more.items()}
