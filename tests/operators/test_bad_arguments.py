"""The operators, called directly. A check that is missing here can end the process."""

import math

import numpy as np
import pytest
import torch

from physaug_cuda import PRESETS, PhysAug
from physaug_cuda._backend import operators
from tests.operators.conftest import SANITIZED
from physaug_cuda.effects import POINTWISE


def good_calls(device):
    def floats(*shape):
        return torch.rand(shape, device=device)

    seeds, recipe = torch.arange(2, device=device), [1.0, *PRESETS["paper"].recipe().numbers]
    records, images = floats(2, 27), floats(2, 3, 6, 20)
    fused = [records, seeds, floats(2, 3, 6, 20), 1, 3, [0.5] * 3, [0.25] * 3, 1, 1]
    waves = [floats(2, 1, 3), floats(2, 1, 3), floats(2, 1, 3), floats(2, 2), floats(2), seeds]
    all_on = PhysAug(**dict.fromkeys(POINTWISE, True))
    every, layout = all_on.sample(2, 3, device).pack(seeds.device)[::2]
    general = [every, *fused[1:-1], layout.effects]
    return [
        ("draw", [every + 0, seeds, [1.0, *all_on.settings.recipe().numbers], *layout]),
        ("physaug", [floats(2, 3, 6, 20), [images], *general]),
        ("draw", [floats(2, 27), seeds, recipe, 3, 1, 3, 1]),
        ("physaug", [floats(2, 3, 6, 20), [images], *fused]),
        ("physaug", [floats(2, 3, 6, 20), [floats(3, 6, 9), floats(3, 2, 20)], *fused]),
        ("planar_waves", [floats(2, 3, 6, 20), *waves]),
        ("random_filter", [floats(2, 3, 6, 20), images, floats(2, 5, 5), False]),
        ("atmospheric_blend", [floats(2, 3, 6, 20), images, floats(2, 1, 6, 20), floats(3, 1, 1)]),
    ]


def variants(arguments, spoil, kind):
    """The arguments, with each one of this kind changed in turn, also inside lists."""
    for at, argument in enumerate(arguments):
        changed = [spoil(argument)] if type(argument) is kind else []
        for each in variants(argument, spoil, kind) if isinstance(argument, list) else changed:
            yield [*arguments[:at], each, *arguments[at + 1 :]]


def is_refused(call, *arguments):
    try:
        call(*arguments)
    except (ValueError, TypeError, RuntimeError):
        return True
    return False


def _freed(tensor, keep):
    view = torch.stack([tensor, tensor])[keep]
    view.untyped_storage().resize_(keep * tensor.nbytes)
    return view


def _misaligned(array):
    return np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), 1)


NO_TENSOR = {
    "sparse": torch.Tensor.to_sparse,
    "nested": lambda x: torch.nested.nested_tensor([x, x]),
    "complex": lambda x: x.cfloat(),
    "bool": lambda x: x.bool(),
    "int32": lambda x: x.int(),
    "nine axes": lambda x: x[(None,) * (9 - x.ndim)],
    "freed": lambda x: _freed(x, 0),
    "cut off its storage": lambda x: _freed(x, 1),
    "misaligned": lambda x: torch.from_numpy(_misaligned(x.cpu().numpy())),
    "text": lambda x: "images",
}
NO_ARRAY = {
    "misaligned": _misaligned,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "a field of records": lambda x: np.zeros(x.shape, [("a", x.dtype), ("b", "u1")])["a"],
    "of no bytes": lambda x: np.zeros(x.shape, "V0"),
    "objects": lambda x: x.astype(object),
    "nine axes": NO_TENSOR["nine axes"],
    "a list": np.ndarray.tolist,
}


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def real_device(request):
    return request.param


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("spoil", NO_TENSOR)
def test_a_tensor_that_no_kernel_can_read(real_device, spoil):
    for name, arguments in good_calls(real_device):
        assert not is_refused(operators.call, name, *arguments)
        operator = getattr(torch.ops.physaug_cuda, name, None) or pytest.skip("needs torch 2.10")
        for at, changed in enumerate(variants(arguments, NO_TENSOR[spoil], torch.Tensor)):
            refused = is_refused(operator, *changed)  # printing some of these would crash
            assert refused, (name, at)


@pytest.mark.parametrize("spoil", NO_ARRAY)
def test_an_array_that_no_loop_can_read(spoil):
    for name, arguments in good_calls("cpu"):
        operator, arguments = (
            getattr(operators.native, name),
            operators._as_numpy(arguments),
        )
        assert not is_refused(operator, *arguments)
        for at, changed in enumerate(variants(arguments, NO_ARRAY[spoil], np.ndarray)):
            assert is_refused(operator, *changed), (name, at)


def test_a_read_only_output(tmp_path):
    for name, (out, *arguments) in good_calls("cpu"):
        np.save(tmp_path / f"{name}.npy", out.numpy())
        mapped = np.load(tmp_path / f"{name}.npy", mmap_mode="r")
        with pytest.raises(ValueError, match="must be writable"):
            getattr(operators.native, name)(mapped, *operators._as_numpy(arguments))


def test_images_may_run_backwards():
    def backwards(array):
        return np.flip(np.flip(array).copy()) if array.shape[-1] == 20 else array

    for name, arguments in good_calls("cpu"):
        expected = operators.call(name, *arguments).clone()
        for changed in variants(operators._as_numpy(arguments), backwards, np.ndarray):
            changed[0].fill(math.nan)
            getattr(operators.native, name)(*changed)
            np.testing.assert_allclose(changed[0], expected, atol=1e-6)


def test_an_output_that_overlaps_itself_or_an_input(real_device):
    for name, (out, *arguments) in good_calls(real_device):
        for overlapping in (out[:1].expand_as(out), out.as_strided(out.shape, [1] * out.ndim)):
            with pytest.raises(ValueError, match="not overlap itself"):
                operators.call(name, overlapping, *arguments)

        def inside(x, out=out):
            return out.flatten().view(x.dtype)[: x.numel()].view(x.shape)

        for changed in variants(arguments, inside, torch.Tensor):
            with pytest.raises(ValueError, match="must not overlap the output"):
                operators.call(name, out, *changed)


@pytest.mark.cuda
def test_tensors_on_two_devices():
    for name, arguments in good_calls("cuda"):
        for changed in variants(arguments, torch.Tensor.cpu, torch.Tensor):
            with pytest.raises(ValueError, match="on the images' device"):
                operators.call(name, *changed)


def _resized(tensor, axis, change):
    shape = list(tensor.shape)
    shape[axis % tensor.ndim] = max(shape[axis % tensor.ndim] + change, 0)
    return tensor.new_ones(shape)


# Some of these suit some arguments. The sanitizers judge the calls that are not refused.
CHANGES = [
    *(
        (torch.Tensor, lambda x, axis=axis, change=change: _resized(x, axis, change))
        for axis in range(4)
        for change in (-100, -1, 1)
    ),
    *((torch.Tensor, lambda x, to=to: x.to(to)) for to in (torch.uint8, torch.half, torch.double)),
    *((torch.Tensor, change) for change in (lambda x: x[0], lambda x: x[None], torch.Tensor.sum)),
    (torch.Tensor, lambda x: x.movedim(0, -1).contiguous().movedim(-1, 0)),
    *((int, lambda _, to=to: to) for to in (-1, 0, 2, 5, 2**31, 2**32 + 3, 2**63 - 1)),
    *((float, lambda _, to=to: to) for to in (math.nan, -math.inf, 0.0, 1e30)),
    (bool, lambda x: not x),
]


@SANITIZED
def test_a_changed_argument_is_refused_or_stays_within_its_memory(device):
    outcomes = set()
    for name, arguments in good_calls(device):
        expected = operators.call(name, *arguments).clone()
        for kind, change in CHANGES:
            for changed in variants(arguments, change, kind):
                outcomes.add(is_refused(operators.call, name, *changed))
        assert torch.equal(operators.call(name, *arguments), expected)
    assert outcomes == {True, False}
