"""What importing and calling do to a fresh process, and to those that it forks."""

import pytest
import torch

from physaug_cuda import Params, build_info
from tests.api.test_long_jobs import printed_by
from tests.released import FIRST

FORKING = """
import os, signal, sys, threading, numpy, torch

torch.set_num_threads(2)
images = torch.from_numpy(numpy.random.rand(2, 4, 300, 300).astype("float32"))
halves = torch.from_numpy(images.numpy().astype("float16"))

def ours():
    from physaug_cuda import BatchPhysAug, PhysAug, atmospheric_blend
    PhysAug()(images), PhysAug(kernel_size=45)(halves), BatchPhysAug(dtype=torch.double)(halves)
    atmospheric_blend(images, numpy.ones((300, 300)), 1)

def torchs():
    (images * 2).sum()

def in_child(*calls):
    if not (child := os.fork()):
        signal.alarm(60)
        for call in calls:
            call()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.parametrize(
    "steps",
    [
        "torchs(); in_child(ours, lambda: in_child(ours))",
        "ours(); torchs(); in_child(ours, lambda: in_child(ours)); ours()",
        "ours(); in_child(torchs, ours)",
    ],
    ids=["loaded after the fork", "loaded before it", "torch in the child"],
)
def test_no_fork_waits_for_its_parents_threads(steps):
    assert printed_by(f"{FORKING}{steps}; print(torch.get_num_threads())") == "2"


def test_forks_while_another_thread_is_inside_the_kernels():
    steps = """
from physaug_cuda import random_filter
blur, done = lambda: random_filter(images, torch.ones(3, 3)), []
def keep_busy():
    while not done:
        blur()
blur()
threading.Thread(target=keep_busy).start()
try:
    for _ in range(20):
        in_child(blur)
finally:
    done.append(True)
print("done")
"""
    assert printed_by(FORKING + steps) == "done"


def test_forks_straight_after_an_fft():
    steps = """
from physaug_cuda import random_filter
blur = lambda: random_filter(images[:1, :1], torch.ones(45, 45), "fft")
for _ in range(60):
    blur()
    in_child(lambda: torch.set_num_threads(1), blur)
print("done")
"""
    assert printed_by(FORKING + steps) == "done"


@pytest.mark.skipif(not build_info()["operators"], reason="needs torch 2.10 or later")
def test_the_kernels_take_as_many_threads_as_torch_may_and_leave_torchs_alone():
    steps = """
from physaug_cuda import random_filter
threads = lambda: set(os.listdir("/proc/self/task"))
torch.set_num_threads(3)
in_child(), torchs()
before = threads()
random_filter(images, torch.ones(3, 3))
in_child()
print(before <= threads(), len(threads() - before))
"""
    assert printed_by(FORKING + steps) == "True 2"


@pytest.mark.skipif(torch.__version__ < "2.10", reason="needs the operators")
def test_after_torch_a_bare_import_serves_checkpoints_and_compiled_code():
    script = """
import sys, torch, physaug_cuda
params = torch.load(sys.argv[1], weights_only=True)["params"]
torch.ops.physaug_cuda.physaug
fog = lambda x: physaug_cuda.atmospheric_blend(x, 0.5, 1.0)
fast = torch.compile(fog, backend="eager", fullgraph=True)
print(len(params), fast(torch.zeros(1, 1, 1)).item())
"""
    count = len(Params.load(FIRST / "library" / "params.pt"))
    assert printed_by(script, FIRST / "library" / "checkpoint.pt") == f"{count} 0.5"


def test_before_torch_an_import_leaves_it_out_until_it_is_needed():
    script = """
import sys, physaug_cuda.io
print("torch" in sys.modules, physaug_cuda.params.Params is physaug_cuda.Params)
"""
    assert printed_by(script) == "False True"


def test_params_on_a_full_disk_leave_the_earlier_file_whole(tmp_path):
    script = """
import errno, resource, sys
from physaug_cuda import BatchPhysAug, Params
BatchPhysAug().sample(1).save(sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
try:
    BatchPhysAug().sample(1000).save(sys.argv[1])
except OSError as error:
    print(errno.errorcode[error.errno], error.filename, len(Params.load(sys.argv[1])))
"""
    file = tmp_path / "draws.pt"
    assert printed_by(script, file) == f"EFBIG {file} 1"
    assert list(tmp_path.iterdir()) == [file]
