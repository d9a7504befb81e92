"""Sends operator calls to server.cpp, in place of physaug_cuda._backend.operators.call."""

import struct
import subprocess
import tempfile

import torch

DTYPES = ["uint8", "uint16", "float16", "bfloat16", "float32", "float64", "int64"]


class SanitizerError(Exception):
    """The server died, with this report."""


class Emulator:
    def __init__(self, server, **environment):
        self.environment = {
            # Fresh memory reads as NaN, so a result shows any use of what was never written.
            "ASAN_OPTIONS": f"malloc_fill_byte=255:max_malloc_fill_size={1 << 30}:detect_leaks=0",
            "TSAN_OPTIONS": "halt_on_error=1",
            **environment,
        }
        self.server, self._process = server, None
        self.launches = 0

    def call(self, name, out, *arguments):
        schema = getattr(torch.ops.physaug_cuda, name).default._schema.arguments
        # Whatever a kernel fails to write must not happen to look right.
        out.detach().unsqueeze(-1).view(torch.uint8).fill_(0xA5)
        pairs = zip(schema, (out, *arguments), strict=True)
        result = self._exchange(name, b"".join(_encode(str(a.type), value) for a, value in pairs))
        if result:
            _bytes_of(out).copy_(torch.frombuffer(bytearray(result), dtype=torch.uint8))
        return out

    def check(self):
        self._exchange("check", b"")

    def launched_kernels(self):
        return {address for (address,) in struct.iter_unpack("Q", self._exchange("launched", b""))}

    def close(self):
        if self._process is not None:
            self._process.communicate()  # it ends with its input, and writes its coverage
            self._log.close()
            self._process = None

    def _exchange(self, name, payload):
        if self._process is None:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
            # ThreadSanitizer's memory map does not allow for the widest address randomisation.
            command = ["setarch", "-R", self.server]
            self._process = subprocess.Popen(command, env=self.environment, **pipes)
        self._process.stdin.write(_integers(len(name)) + name.encode() + payload)
        self._process.stdin.flush()
        header = self._process.stdout.read(24)
        if len(header) < 24:
            self._process.wait()
            self._log.seek(0)
            report = self._log.read().decode(errors="replace")
            self.close()
            raise SanitizerError(report)
        succeeded, launches, size = struct.unpack("3q", header)
        self.launches += launches
        result = self._process.stdout.read(size)
        if not succeeded:
            raise ValueError(result.decode())
        return result


def _integers(*values):
    return struct.pack(f"{len(values)}q", *values)


def _bytes_of(tensor):
    """The memory from a tensor's first element to its last."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.detach().as_strided([last + 1 if tensor.numel() else 0], [1]).view(torch.uint8)


def _encode(kind, value):
    if kind.startswith("Optional["):
        return _encode("List[Tensor]", [] if value is None else [value])
    if kind.startswith("List["):
        return _integers(len(value)) + b"".join(_encode(kind[5:-1], item) for item in value)
    if kind != "Tensor":
        return struct.pack("d" if kind == "float" else "q", value)
    data = _bytes_of(value).numpy().tobytes()
    name = str(value.dtype).removeprefix("torch.")
    dtype = DTYPES.index(name) if name in DTYPES else len(DTYPES)
    place = (value.data_ptr() % 64, len(data))
    return _integers(dtype, value.ndim, *value.shape[:4], *value.stride()[:4], *place) + data
