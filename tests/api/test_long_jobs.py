"""What a job of days meets: very many calls, several threads and very large buffers."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from physaug_cuda import BatchPhysAug, PhysAug, atmospheric_blend, physaug, random_filter
from physaug_cuda._backend import operators
from tests.conftest import REPOSITORY
from tests.support import make_images

CHANGING_SIZES = """
import resource, sys, torch
from physaug_cuda import *
from physaug_cuda._backend import operators

torch.set_num_threads(1)
device, joins_torch = sys.argv[1], operators._USES_TORCH_OPERATORS
photo = torch.randint(256, (3, 50, 500), dtype=torch.uint8, device=device)
aug, wide, batch = PhysAug(), PhysAug(kernel_size=31), BatchPhysAug("paper", size_divisible=8)
kernel, wave = torch.rand(5, 5, device=device), torch.rand(1, 1, 1, device=device)
rare = [
    wide,
    lambda x: batch([x, x[:, :3]]),
    lambda x: aug(x.permute(1, 2, 0).cpu().numpy()),
    lambda x: random_filter(x, kernel),
    lambda x: atmospheric_blend(x, 0.5, [0.1, 0.2, 0.3]),
    lambda x: planar_waves(wave, wave, wave, x.shape[1:]),
]
calls = rare + [aug] * 35

def run(sizes):
    for index, (height, width) in enumerate(sizes):
        operators._USES_TORCH_OPERATORS = joins_torch and (device == "cuda" or index % 3 > 0)
        calls[index % len(calls)](photo[:, :height, :width])
    on_gpu = torch.cuda.memory_allocated() if device == "cuda" else 0
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() + on_gpu

before = run([(50, 500)] * 123 + [(5 + i % 46, 5 + i * 7 % 496) for i in range(3000)])
print(run((5 + i % 46, 5 + i // 46 % 496) for i in range(100_000)) - before)
"""


def printed_by(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    finished = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


def test_memory_stays_flat_over_100_000_calls_on_changing_sizes(device):
    assert int(printed_by(CHANGING_SIZES, device.type)) < 2 << 20  # 21 bytes a call


@pytest.mark.cuda
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_workers_that_are_forked_from_a_process_that_uses_cuda():
    aug, images = PhysAug(), make_images((4, 3, 64, 64))
    aug(images.cuda())

    def collate(items):
        operators.check()
        return aug(items[0])

    loader = torch.utils.data.DataLoader(
        images, collate_fn=collate, num_workers=2, multiprocessing_context="fork", timeout=60
    )
    assert torch.stack(list(loader)).shape == images.shape


@pytest.fixture(params=["operators", "numpy"])
def _either_binding(request, monkeypatch):
    if request.param == "numpy":
        monkeypatch.setattr(operators, "_USES_TORCH_OPERATORS", False)


def assert_threads_change_nothing(kind, own_generator, kernel_size, device):
    """One image for all calls, so that only the order of the results can differ."""
    image = make_images((1, 3, 90, 250), torch.uint8, device=device)

    def results(run_all):
        torch.manual_seed(1)
        generator = torch.Generator().manual_seed(2) if own_generator else None
        aug = kind("paper", kernel_size=kernel_size, generator=generator)
        return sorted(hash(x.cpu().numpy().tobytes()) for x in run_all(aug, [image] * 40))

    with ThreadPoolExecutor(4) as pool:
        together = results(pool.map)
    assert together == results(map)
    assert len(set(together)) == 40


SHARED = [
    (PhysAug, True, 3),
    (PhysAug, False, 31),
    (BatchPhysAug, True, 9),
    (BatchPhysAug, False, 3),
]


@pytest.mark.usefixtures("_either_binding")
@pytest.mark.parametrize("shared", SHARED, ids=lambda x: f"{x[0].__name__}-{x[1]}")
def test_threads_share_a_transform_and_its_generator(shared):
    assert_threads_change_nothing(*shared, "cpu")


@pytest.mark.cuda
@pytest.mark.parametrize("shared", SHARED, ids=lambda x: f"{x[0].__name__}-{x[1]}")
def test_threads_share_a_gpu(shared):
    assert_threads_change_nothing(*shared, "cuda")


@pytest.mark.usefixtures("_either_binding")
def test_a_bad_image_fails_only_its_own_thread():
    aug, image = PhysAug(), make_images((3, 90, 250))
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(aug, image * scale) for scale in [1, 255] * 20]
    assert [type(call.exception()) for call in calls] == [type(None), ValueError] * 20


@pytest.mark.usefixtures("_either_binding")
def test_python_runs_while_a_kernel_does():
    """With the GIL held, no other thread could ever see the output half written."""
    arguments, seen = (torch.ones(1, 1, 512, 512), torch.ones(1, 63, 63), False), set()
    for _ in range(100):
        out = torch.zeros(1, 1, 512, 512)
        ends = memoryview(out.numpy().reshape(-1))[:: out.numel() - 1]
        thread = threading.Thread(target=operators.call, args=("random_filter", out, *arguments))
        thread.start()
        while thread.is_alive():
            seen.add(ends.tolist().count(0))
        if 1 in seen:
            break
    assert 1 in seen


@pytest.mark.parametrize("axis", range(4))
def test_offsets_past_32_bits(axis, device):
    """Of this buffer only the few pages under the view are ever touched."""
    images, strides = make_images((2, 3, 9, 40), torch.uint8, device=device), [1080, 360, 40, 1]
    strides[axis] = (1 << 32) // (images.shape[axis] - 1) + 3000
    far = torch.empty((1 << 32) + (1 << 20), dtype=torch.uint8, device=device)
    far = far.as_strided(images.shape, strides).copy_(images)
    params = PhysAug().sample(2, 3, device)
    for call in (
        lambda x: physaug(x, params),
        lambda x: BatchPhysAug().eval()(x),
        lambda x: random_filter(x, torch.ones(5, 5)),
        lambda x: atmospheric_blend(x, 0.5, 1),
    ):
        assert torch.equal(call(far), call(images))
    packed = params.pack(device)
    operators.call("physaug", far, [images], *packed[:2], None, *packed.layout[1:3], [], [], 1, 1)
    assert torch.equal(far, physaug(images, params))
