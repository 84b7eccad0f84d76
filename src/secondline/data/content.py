"""A file's content, decompressed and as UTF-8, with no more than one copy of it in memory."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from secondline.core.errors import BadInput
from secondline.core.words import counted
from secondline.data import limits

BLOCK_BYTES = 2**22


def _only_member(path: Path) -> IO[bytes]:
    archive = zipfile.ZipFile(path)
    members = [each for each in archive.infolist() if not each.is_dir() and "__MACOSX" not in each.filename]
    if len(members) != 1:
        raise BadInput(f"{path.name} holds {counted(len(members), 'file')}: unpack the one to read.")
    limits.require_size(members[0].file_size, path.name)
    return archive.open(members[0])


OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": pa.input_stream,
}


def _blocks(path: Path) -> Iterator[bytes]:
    size = 0
    with OPENERS.get(path.suffix.lower(), io.FileIO)(path) as stream:
        while block := stream.read(BLOCK_BYTES):
            limits.require_size(size := size + len(block), path.name)
            yield block


def unpacked(path: Path) -> io.BytesIO:
    content = io.BytesIO()
    content.writelines(_blocks(path))
    content.seek(0)
    return content


def as_utf8(path: Path, encoding: str | None, lines: int | None = None) -> bytes:
    """Without a byte-order mark. With `lines`, it ends anywhere after that many."""
    blocks, content, seen = _blocks(path), io.BytesIO(), 0
    first = next(blocks, b"")
    marked = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if marked else "utf-16-le" if encoding == "utf-16" else encoding or "utf-8"
    try:
        for text in codecs.iterdecode(chain([first], blocks), encoding):
            content.write((text if content.tell() else text.removeprefix("\ufeff")).encode())
            if lines and (seen := seen + text.count("\n")) > lines:
                break
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = content.getvalue().count(b"\n") + before.count(b"\n") + 1
        raise BadInput(
            f"{path.name} is not {encoding.upper()} text (line {line:,}). Set `format.encoding`: "
            "Excel on Windows writes cp1252 in Western Europe and America."
        ) from None
    return content.getvalue()
