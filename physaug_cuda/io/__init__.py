"""Files and messages, for both commands. Importing this does not import torch."""

from physaug_cuda.io.archives import is_plain_tensor, load_archive
from physaug_cuda.io.images import (
    FORMATS,
    MAX_PIXELS,
    SUFFIXES,
    TO_STORED,
    TO_UPRIGHT,
    format_named_by,
    loses_bits,
    open_image,
)
from physaug_cuda.io.jobs import attempt, failures, in_threads, progress, usable_cores
from physaug_cuda.io.messages import (
    InputError,
    abridged,
    counted,
    printable,
    reason,
    run_command,
    tell,
)
from physaug_cuda.io.trees import Tree, identity, walk
from physaug_cuda.io.writing import PARTIAL, atomically, require_writable

__all__ = [
    "FORMATS",
    "MAX_PIXELS",
    "PARTIAL",
    "SUFFIXES",
    "TO_STORED",
    "TO_UPRIGHT",
    "InputError",
    "Tree",
    "abridged",
    "atomically",
    "attempt",
    "counted",
    "failures",
    "format_named_by",
    "identity",
    "in_threads",
    "is_plain_tensor",
    "load_archive",
    "loses_bits",
    "open_image",
    "printable",
    "progress",
    "reason",
    "require_writable",
    "run_command",
    "tell",
    "usable_cores",
    "walk",
]
