"""Arrays of CuPy and other DLPack libraries go in and come out as their own kind."""

import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from physaug_cuda import PhysAug, _fused, atmospheric_blend, physaug, random_filter
from physaug_cuda._inputs import dlpack
from tests.conftest import NEEDS_CUDA


class Plain:
    """What the array API standard asks of an array, and no more."""

    def __init__(self, array):
        self._array, self.dtype, self.ndim, self.shape = array, array.dtype, array.ndim, array.shape
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    def __array_namespace__(self):
        return SimpleNamespace(from_dlpack=lambda other: Plain(np.from_dlpack(other)))


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture(params=["plain", pytest.param("cupy", marks=NEEDS_CUDA)])
def make(request):
    return Plain if request.param == "plain" else request.getfixturevalue("cupy").asarray


def pixels(*shape, dtype=np.uint8):
    values = np.random.default_rng(0).random(shape)
    return (values * 255 if dtype == np.uint8 else values).astype(dtype)


def on_host(array):
    return torch.from_dlpack(array).cpu().numpy()


@pytest.mark.parametrize("shape", [(21, 34, 3), (21, 34)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_each_function_gives_what_it_gives_for_numpy(make, shape, dtype):
    image, channels = pixels(*shape, dtype=dtype), (*shape, 1)[2]
    params, haze = PhysAug().sample(1, channels), pixels(*shape, dtype=np.float32)
    for call in (
        lambda wrap: physaug(wrap(image), params),
        lambda wrap: random_filter(wrap(image), wrap(pixels(5, 5, dtype=np.float32))),
        lambda wrap: atmospheric_blend(wrap(image), wrap(haze), 0.8),
    ):
        result, expected = call(make), call(np.asarray)
        assert (type(result), result.dtype) == (type(make(image)), expected.dtype)
        level = 1 if expected.dtype == np.uint8 else 1e-4
        np.testing.assert_allclose(on_host(result).astype(float), expected, atol=level)


def test_the_transform_finds_the_image_and_copies_nothing(make, monkeypatch):
    image, boxes, seen = make(pixels(21, 34, 3)), make(pixels(5, 4, dtype=np.float32)), []
    run = _fused.run

    def spy(out, images, *rest):
        seen.extend([images[0].data_ptr(), out.data_ptr()])
        return run(out, images, *rest)

    monkeypatch.setattr(_fused, "run", spy)
    result = PhysAug()({"boxes": boxes, "image": image})
    assert result["boxes"] is boxes
    assert seen == [torch.from_dlpack(x).data_ptr() for x in (image, result["image"])]
    assert not np.array_equal(on_host(result["image"]), on_host(image))


def test_channels_first_is_told_the_expected_shape(make):
    with pytest.raises(ValueError, match=r"\[H, W, C\]"):
        PhysAug()(make(pixels(3, 21, 34)))


def test_a_library_that_cannot_take_the_result_is_named():
    class Closed:
        __dlpack__ = None

    with pytest.raises(TypeError, match="Closed has no from_dlpack"):
        PhysAug()(Closed())


@NEEDS_CUDA
def test_a_reversed_view_gives_what_its_copy_does(cupy):
    view, params = cupy.asarray(pixels(21, 34, 3))[::-1, :, ::-1], PhysAug().sample(1)
    assert (physaug(view, params) == physaug(view.copy(), params)).all()


@NEEDS_CUDA
def test_work_goes_on_cupys_stream_and_the_host_does_not_wait(cupy):
    image, params = cupy.asarray(pixels(64, 64, 3)), PhysAug().sample(1, 3, "cuda")
    late, stream = cupy.zeros_like(image), cupy.cuda.Stream(non_blocking=True)
    torch.cuda.synchronize()
    with stream:
        expected = physaug(image, params).copy()  # loading a kernel for the first time may wait
        untouched = PhysAug(p=0)(image.copy()).copy()
        stream.synchronize()
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(2_000_000_000)
        cupy.copyto(late, image)
        results = [PhysAug(p=0)(late)]
        assert torch.cuda.current_stream().query()  # the transform leaves torch's stream alone
        results.append(physaug(late, params))
        assert not stream.done
        assert (results[0] == untouched).all()
        assert (results[1] == expected).all()


@NEEDS_CUDA
def test_an_operand_is_not_reused_before_it_is_read(cupy):
    image = torch.ones(3, 64, 64, device="cuda")
    with cupy.cuda.Stream(non_blocking=True):
        atmospheric_blend(image, cupy.full((64, 64), 0.25, "f4"), 0)  # loads the kernels
        torch.cuda._sleep(2_000_000_000)
        result = atmospheric_blend(image, cupy.full((64, 64), 0.5, "f4"), 0)
        cupy.full((64, 64), 0.75, "f4")
    assert (result == 0.5).all()


def test_a_borrowed_gpu_array_lives_until_its_stream_has_passed_it(monkeypatch):
    class OnGpu:
        is_cuda, device = True, None

    passed = []
    event = SimpleNamespace(query=lambda: bool(passed))
    stream = SimpleNamespace(record_event=lambda: event)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: stream)
    monkeypatch.setattr(dlpack, "_being_read", [])
    first = OnGpu()
    alive = weakref.ref(first)
    dlpack._keep_while_read(first)
    del first
    dlpack._keep_while_read(OnGpu())
    assert alive() is not None
    passed.append(True)
    dlpack._keep_while_read(OnGpu())
    assert alive() is None


@NEEDS_CUDA
def test_jax_arrays(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    image, params = pixels(21, 34, 3, dtype=np.float32), PhysAug().sample(1)
    result = physaug(jnp.asarray(image), params)
    assert isinstance(result, jnp.ndarray)
    np.testing.assert_allclose(np.asarray(result), physaug(image, params), atol=1e-4)
