"""With little memory to spare: sizes past the limits are refused, and nothing ends the process."""

import dataclasses
import math
import multiprocessing
import re
import resource
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

from physaug_cuda import (
    PRESETS,
    BatchPhysAug,
    Params,
    PhysAug,
    atmospheric_blend,
    physaug,
    planar_waves,
    random_filter,
)
from physaug_cuda._backend import operators

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")

SIDE, CHANNELS, PARTICLES, WAVES, KERNEL = 16_777_216, 65_536, 4_096, 134_217_728, 8_191
SPARE_BYTES = 200 << 20


def _cap_memory():
    torch.set_num_threads(1)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + SPARE_BYTES,) * 2)


def capped(function):
    """Its result in a child process. If that dies, this raises."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _cap_memory) as pool:
        return pool.submit(function).result()


def outcome(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "done"


def huge(*shape):
    return torch.ones(()).expand(shape)


def every_call_on(images, params):
    return [
        lambda: PhysAug(particles=params.frequency.shape[1])(images),
        lambda: PhysAug(particles=params.frequency.shape[1])(images[0].movedim(0, 2).numpy()),
        lambda: physaug(images, params),
        lambda: physaug(images, params, "reference"),
        lambda: BatchPhysAug(mean=0, std=1)(images, params),
        lambda: BatchPhysAug(mean=0, std=1)([images[0]], params),
    ]


def past_the_limits():
    """By the limit that each message must name."""
    params, calls = PhysAug().sample(1), {SIDE: [], CHANNELS: []}
    shapes = [(3, SIDE + 1, 99), (3, 99, SIDE + 1), (CHANNELS + 1, 999, 999)]
    for limit, shape in zip((SIDE, SIDE, CHANNELS), shapes, strict=True):
        images, wave = huge(1, *shape), huge(1, 1, shape[0])
        calls[limit] += [
            *every_call_on(images, params),
            lambda x=images: BatchPhysAug().eval()(x),
            lambda x=images: random_filter(x, torch.ones(45, 45)),
            lambda x=images: atmospheric_blend(x, 0.5, 1),
            lambda x=wave, size=shape[1:]: planar_waves(x, x, x, size),
        ]
    calls[SIDE].append(lambda: BatchPhysAug(size_divisible=SIDE + 1)(huge(1, 3, 8, 8)))
    calls[CHANNELS].append(lambda: PhysAug().sample(9999, CHANNELS + 1))
    kernel, many = huge(1, KERNEL + 2, KERNEL + 2), huge(1, PARTICLES + 1, CHANNELS)
    calls[KERNEL] = [
        lambda: PhysAug(kernel_size=KERNEL + 2),
        lambda: BatchPhysAug(kernel_size=10**30 + 1),
        lambda: dataclasses.replace(params, kernel=kernel),
        *(lambda x=x: random_filter(huge(3, 9999, 9999), kernel, x) for x in ("direct", "fft")),
    ]
    calls[PARTICLES] = [
        lambda: PhysAug(particles=PARTICLES + 1),
        lambda: BatchPhysAug(particles=10**30),
        lambda: dataclasses.replace(params, frequency=many, angle=0, strength=0),
        lambda: planar_waves(many, many, many, (8, 8)),
    ]
    thin, crowded = huge(1, 3, 1, WAVES // PARTICLES), PhysAug(particles=PARTICLES).sample(1)
    calls[WAVES] = [
        *every_call_on(thin, crowded),
        lambda: planar_waves(*[crowded.angle] * 3, thin.shape[2:]),
    ]
    return {limit: [outcome(call) for call in each] for limit, each in calls.items()}


def test_every_entry_point_names_the_limit_of_the_manual():
    for limit, outcomes in capped(past_the_limits).items():
        expected = f"ValueError: .* must be from [01] to {limit}, got"
        assert [x for x in outcomes if not re.match(expected, x)] == []


@pytest.mark.parametrize(
    ("shape", "particles", "kernel_size", "limit"),
    [
        ((1, SIDE + 1, 1), 0, 1, SIDE),
        ((1, 1, SIDE + 1), 0, 1, SIDE),
        ((CHANNELS + 1, 1, 1), 0, 1, CHANNELS),
        ((1, 1, 1), PARTICLES + 1, 1, PARTICLES),
        ((1, 1, 1), 0, KERNEL + 2, KERNEL),
    ],
)
def test_the_operators_have_the_same_limits(shape, particles, kernel_size, limit):
    out, images = torch.empty(2, 1, *shape, dtype=torch.uint8)
    with pytest.raises(ValueError, match=f"to {limit}, got"):
        operators.call(
            "physaug", out, [images], None, None, None, particles, kernel_size, [], [], 1, 0
        )


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((1, 1, SIDE), {"particles": 0}),
        ((CHANNELS, 1, 2), {}),
        ((3, 9, 9), {"particles": PARTICLES}),
        ((1, 40, 40), {"kernel_size": 1025}),
    ],
    ids=str,
)
def test_up_to_the_limits_it_works(shape, settings, device):
    images = torch.randint(256, shape, dtype=torch.uint8, device=device)
    result = PhysAug(**settings)(images)
    assert (result.shape, result.amax().item()) == (shape, 255)


def run_out_of_memory():
    """The kernels' own tables do not fit."""
    aug = PhysAug(particles=PARTICLES)
    return [outcome(aug, huge(3, 1, 30_000)), outcome(aug, huge(3, 8, 8))]


def test_running_out_of_memory_is_an_error():
    failed, after = capped(run_out_of_memory)
    assert ("bad_alloc" in failed, after) == (True, "done")


def odd_values():
    images = torch.rand(2, 3, 8, 8)
    misaligned = np.ndarray(images.shape, np.float32, bytearray(images.nbytes + 1), 1)
    numbers = [
        None,
        True,
        0,
        -1,
        2**31,
        2**63,
        10**400,
        math.nan,
        math.inf,
        1e39,
        1j,
        "3",
        object(),
    ]
    return [
        *numbers,
        *([x, x] for x in numbers),
        *([], [[]], {}, [images], range(2), torch.float8_e5m2),
        *(images.to(x) for x in ("meta", torch.int8, torch.cfloat, torch.float8_e5m2)),
        *(images[x] for x in (slice(0), (0, 0), (None,) * 9, (..., slice(0)))),
        *(images * math.nan, images.to_sparse(), images.to_mkldnn(), images.cfloat().conj().imag),
        *(torch.from_numpy(misaligned), misaligned[0].T, np.zeros((8, 8), "V0"), np.array(None)),
        torch.nested.nested_tensor(list(images)),
        torch.nested.nested_tensor(list(images), layout=torch.jagged),
        huge(1 << 40, 3, 8, 8),
    ]


def call_with_odd_values():
    images, params, wave = torch.rand(2, 3, 8, 8), PhysAug().sample(2), torch.rand(2, 1, 3)
    waves = {"frequency": wave, "angle": wave, "strength": wave, "size": (8, 8)}
    settings = {**vars(PRESETS["official"]), "preset": "paper", "p": 1, "generator": None}
    options = {"mean": 0, "std": 1, "dtype": torch.half, "size_divisible": 1, "channels_last": True}
    calls = [
        (lambda images, **x: PhysAug(**x)(images), {"images": images, **settings}),
        (lambda images, **x: BatchPhysAug(**x)(images), {"images": images, **options}),
        (PhysAug().sample, {"n": 2, "channels": 3}),
        (lambda **x: physaug(images, Params(**x)), params.as_dict()),
        (physaug, {"images": images, "params": params, "backend": "auto"}),
        (planar_waves, {**waves, "center": params.center, "depth": 0.5, "seed": params.seed}),
        (random_filter, {"images": images, "kernel": params.kernel, "method": "auto"}),
        (atmospheric_blend, {"images": images, "transmission": 0.5, "airlight": 1}),
    ]
    values, refused = odd_values(), []
    for call, arguments in calls:
        for name in arguments:
            outcomes = [outcome(call, **arguments | {name: value}) for value in values]
            refused.append(any(x != "done" for x in outcomes) or name == "channels_last")
    return refused, [outcome(call, **arguments) for call, arguments in calls]


@pytest.mark.filterwarnings("ignore")
def test_no_argument_ends_the_process_or_spoils_a_later_call():
    refused, afterwards = capped(call_with_odd_values)
    assert all(refused)
    assert set(afterwards) == {"done"}
