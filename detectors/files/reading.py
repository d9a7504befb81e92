"""Reads text, JSON and XML within limits, and says where they are wrong."""

import codecs
import json
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import ErrorString, ExpatError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from physaug_cuda.io import InputError

MIB = 1 << 20
MAX_LABEL_BYTES = 16 * MIB  # of one image's XML or text
MAX_INDEX_BYTES = 2048 * MIB  # of a JSON file or a list of images: BDD100K's largest has 1.45 GB
LARGEST_NUMBER = 1e100  # so that sums and areas stay finite
_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["'](?!(?i:utf-?8))([\w-]+)""")


class Entry(NamedTuple):
    value: Any
    where: str  # file:line


def file_within(path: Path, limit: int) -> Path:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):  # a named pipe would block for ever
        raise InputError(f"cannot read {path}: it is not a file")
    if status.st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit // MIB:,} MiB")
    return path


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:  # Windows PowerShell writes UTF-16, with its mark
            is_wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        return path.read_text(encoding="utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def peek(path: Path, count: int = 1 << 16) -> str:
    """A file's start, good enough in any encoding to tell what kind of file it is."""
    if not os.access(path, os.R_OK) or not path.is_file():
        return ""
    with path.open("rb") as file:
        start = file.read(min(count, path.stat().st_size))
    return start.replace(b"\0", b"").decode("utf-8-sig", "ignore").strip()


def number(value: Any, what: str, where: str) -> float:
    try:
        if abs(result := float(value)) <= LARGEST_NUMBER:
            return result
    except (TypeError, ValueError, OverflowError):
        pass
    found = "missing" if value is None else f"{value!r:.40}"
    raise InputError(f"{where}: {what} must be a number, but is {found}")


def read_lines(path: Path, limit: int = MAX_INDEX_BYTES) -> Iterator[Entry]:
    """Stripped, and without the blank ones."""
    for at, line in enumerate(read_text(file_within(path, limit)).split("\n"), 1):
        if text := line.strip():
            yield Entry(text, f"{path}:{at}")


def read_json(path: Path) -> Any:
    text = read_text(file_within(path, MAX_INDEX_BYTES))
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: this is not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path} nests too deeply, or holds too long a number") from None


def read_xml(path: Path) -> Element:
    """Each element's only attribute is its `line`."""
    builder: Any = TreeBuilder()
    # ElementTree's own handlers keep no lines, and are several times slower.
    expat = DefusedXMLParser(target=builder).parser
    expat.StartElementHandler = lambda tag, _: builder.start(tag, {"line": expat.CurrentLineNumber})
    expat.EndElementHandler = builder.end
    data = file_within(path, MAX_LABEL_BYTES).read_bytes()
    try:
        declared = _ENCODING.match(data)  # expat itself knows no encoding of several bytes
        expat.Parse(data.decode(declared[1].decode()) if declared else data, True)
        return builder.close()
    except (ExpatError, ParseError) as error:
        problem = f"this is not XML: {ErrorString(error.code)}"
    except DefusedXmlException:
        problem = "XML entities are refused"
    except (ValueError, LookupError):
        problem = "this is not in the encoding that it declares. Save it as UTF-8."
    raise InputError(f"{path}:{expat.CurrentLineNumber}: {problem}")
