"""What only the emulator can show of the CUDA code, and that the emulator can fail."""

import pytest
import torch

from physaug_cuda import BatchPhysAug, PhysAug, random_filter
from tests.emulator.client import SanitizerError
from tests.support import make_images


@pytest.mark.parametrize(("ragged", "launches"), [(False, 4), (True, 5)])
def test_launches_do_not_grow_with_the_batch(emulate, ragged, launches):
    module, emulator = BatchPhysAug(), emulate()
    for count in (1, 9, 100):
        images = make_images((count, 3, 4, 8), torch.uint8)
        emulator.launches = 0
        module(list(images) if ragged else images)
        assert emulator.launches == launches


def test_a_list_longer_than_one_parcel(emulate):
    images = make_images((205, 1, 2, 3), torch.uint8)
    emulate()
    assert torch.equal(BatchPhysAug(mean=0, std=1).eval()(list(images)), images * (1 / 255))


@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
@pytest.mark.parametrize("bad", [float("nan"), float("inf"), 1.6, -0.6])
def test_a_bad_image_is_all_nan_and_is_reported_once(emulate, bad, layout):
    aug, emulator = PhysAug(p=0.5), emulate()
    images = make_images((3, 3, 9, 21), layout=layout)
    images[1, 2, 8, 20] = bad
    result = aug(images)
    assert result[1].isnan().all()
    assert result[[0, 2]].isfinite().all()
    with pytest.raises(ValueError, match=r"earlier PhysAug call.*0\.\.1"):
        aug(images[0])
    emulator.check()


@pytest.mark.parametrize(
    ("training", "kernel_size"), [(True, 3), (True, 5), (True, 15), (False, 3)]
)
def test_a_bad_image_of_a_list_is_reported_by_a_later_call(emulate, training, kernel_size):
    module, emulator = BatchPhysAug(kernel_size=kernel_size).train(training), emulate()
    result = module([make_images((3, 9, 9)) * 255, make_images((3, 8, 8))])
    assert result[0].isnan().all()
    assert result[1].isfinite().all()
    with pytest.raises(ValueError, match="earlier PhysAug call"):
        emulator.check()
    emulator.check()


def test_parameters_that_are_not_finite_are_reported(emulate):
    module, emulator = BatchPhysAug(), emulate()
    params = module.sample(2)
    params.angle[0, 0, 1] = float("inf")
    result = module(make_images((2, 3, 5, 8), torch.uint8), params)
    assert result.isnan().flatten(1).all(dim=1).tolist() == [True, False]
    with pytest.raises(ValueError, match="parameters hold NaN or infinity"):
        emulator.check()


def filter_with_fft():
    random_filter(make_images((1, 1, 20, 20)), torch.rand(15, 15), "fft")


def test_a_removed_barrier_is_caught(emulate):
    emulate("races", ("fft_filter.cu", "[i];\n  __syncthreads();", "[i];"))
    with pytest.raises(SanitizerError, match="ThreadSanitizer: data race"):
        filter_with_fft()


def test_a_bound_that_is_off_by_one_is_caught(emulate):
    emulate("memory", ("fft_filter.cu", "if (y < rows)", "if (y <= rows)"))
    with pytest.raises(SanitizerError, match="AddressSanitizer: heap-buffer-overflow"):
        filter_with_fft()
