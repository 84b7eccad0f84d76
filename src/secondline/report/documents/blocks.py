"""What a paged document is made of. Word and PDF set the same blocks, so they say the same."""

from dataclasses import dataclass, field
from typing import Literal

TONES = {
    "high": ("a61c1c", "fbeaea"),
    "medium": ("9a5200", "fdf1dc"),
    "low": ("0b5fa5", "e6f0f9"),
    "info": ("566170", "eef1f4"),
    "described": ("566170", "eef1f4"),
    "clear": ("1d6b55", "e8f4ef"),
    "unsure": ("5b4a9e", "efecf8"),
    "untested": ("667180", "f5f7f9"),
    "crashed": ("a61c1c", "fbeaea"),
}
"""The colours of the text and of its ground."""
POINTS_PER_PIXEL = 0.62
"""Charts are printed at one scale, so that their letters are of one size, unless the page is too small for it."""


@dataclass(frozen=True)
class Heading:
    level: int
    """0 is the document's title."""
    text: str
    anchor: str = ""
    new_page: bool = False


@dataclass(frozen=True)
class Paragraph:
    text: str
    role: Literal["body", "lead", "opening", "note", "aside", "code"] = "body"
    label: str = ""
    """Opens the paragraph, in bold."""


@dataclass(frozen=True)
class Cell:
    text: str
    tone: str = ""
    link: str = ""
    """The anchor of a heading."""
    bold: bool = False


@dataclass(frozen=True)
class Grid:
    headings: list[str]
    """Empty for a list of facts."""
    lines: list[list[Cell]]
    widths: list[float]
    """Relative."""
    numeric: list[bool] = field(default_factory=list)
    caption: str = ""
    number: int = 0
    small: bool = False
    height: float = 0
    """The least height of a line, in points, where someone is to write in it."""
    together: bool = False
    """Whether it is short enough to be kept on one page."""


@dataclass(frozen=True)
class Picture:
    svg: str
    width: float
    height: float
    """In points."""
    number: int
    caption: str
    note: str


@dataclass(frozen=True)
class Contents:
    headings: list[Heading]


Block = Heading | Paragraph | Grid | Picture | Contents
