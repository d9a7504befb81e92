"""The operators under torch.library.opcheck, and the API under torch.compile."""

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torchvision import tv_tensors

from physaug_cuda import (
    BatchPhysAug,
    Params,
    PhysAug,
    atmospheric_blend,
    build_info,
    physaug,
    planar_waves,
    random_filter,
)
from physaug_cuda._backend import operators
from physaug_cuda.effects import POINTWISE
from tests.support import assert_matches, make_images

pytestmark = pytest.mark.skipif(not build_info()["operators"], reason="needs torch 2.10 or later")


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def compiled(function, backend="aot_eager", **options):
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def from_seed(function, *arguments):
    torch.manual_seed(1)
    return function(*arguments)


def waves_of(params, size):
    mask = {"center": params.center, "depth": params.depth, "seed": params.seed}
    return planar_waves(params.frequency, params.angle, params.strength, size, **mask)


def rebuilt(params):
    return Params(params.kernel, params.frequency, params.angle, 0.5, params.center, 0.2, 0.01)


FUNCTIONS = {
    "physaug": physaug,
    "params built inside": lambda images, params: physaug(images, rebuilt(params)),
    "params indexed inside": lambda images, params: physaug(images[1], params[1]),
    "waves": lambda images, params: waves_of(params, images.shape[-2:]),
    "filter": lambda images, params: random_filter(images, params.kernel),
    "fft": lambda images, params: random_filter(images, params.kernel, "fft"),
    "blend": lambda images, params: atmospheric_blend(images, 0.7, [0.9, 0.8, 0.7]),
    "blend by pixel": lambda images, params: atmospheric_blend(images, images[0, 0] / 255, 1.0),
}


@pytest.mark.parametrize("name", operators.OPERATORS)
def test_opcheck(name, device, monkeypatch):
    """On the very arguments that the API passes."""
    calls, call = [], operators.call
    monkeypatch.setattr(operators, "call", lambda *given: calls.append(given) or call(*given))
    images = make_images((2, 3, 9, 11), torch.uint8, "channels_last", device)
    params = PhysAug().sample(2, 3, device)
    for function in ("physaug", "waves", "filter", "blend"):
        FUNCTIONS[function](images, params)
    BatchPhysAug().eval()([images[0], images[1, :, :5]])
    physaug(images, PhysAug(kernel_size=9).sample(2, 3, device))
    PhysAug(**dict.fromkeys(POINTWISE, True))(images[0])
    chosen = [given[1:] for given in calls if given[0] == name and given[1].numel()]
    assert chosen
    for arguments in chosen:
        results = torch.library.opcheck(getattr(torch.ops.physaug_cuda, name).default, arguments)
        assert set(results.values()) == {"SUCCESS"}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_one_graph_serves_every_size(function, device):
    counter = CompileCounterWithBackend("aot_eager")
    fast = compiled(function, counter, dynamic=True)
    # A size that equals another size, stride or offset would share its symbol.
    for shape in [(11, 3, 20, 23), (5, 3, 27, 16)]:
        images = make_images(shape, torch.uint8, device=device)
        params = PhysAug().sample(shape[0], 3, device)
        assert_matches(fast(images, params), function(images, params))
    assert counter.frame_count == 1


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: PhysAug("paper", p=0.9),
        lambda: PhysAug(kernel_size=31),
        lambda: BatchPhysAug(dtype=torch.bfloat16, size_divisible=8, channels_last=True),
    ],
    ids=["transform", "large kernel", "batch"],
)
def test_a_compiled_module_draws_as_an_eager_one_does(make, dynamic, device):
    aug = make()
    fast = compiled(aug, dynamic=dynamic)
    for shape in [(2, 3, 36, 35), (4, 3, 33, 42)][: 1 + dynamic]:
        images = make_images(shape, torch.uint8, "channels_last", device)
        out, expected = from_seed(fast, images), from_seed(aug, images)
        assert_matches(out, expected)
        assert out.stride() == expected.stride()
        assert not torch.equal(fast(images), out)


def test_the_batch_module_takes_a_ragged_list_in_both_modes(device):
    images = [make_images((3, *size), torch.uint8, device=device) for size in [(9, 5), (6, 12)]]
    aug = BatchPhysAug(size_divisible=4)
    fast = compiled(aug, dynamic=True)
    for training in (True, False):
        aug.train(training)
        assert_matches(from_seed(fast, images), from_seed(aug, images))


@pytest.mark.parametrize(
    ("build", "fullgraph"),
    [
        (lambda images: (images, {"boxes": torch.ones(2, 4)}), True),
        (lambda images: (list(images), [{"masks": images[0]}] * 2), True),
        (lambda images: ({"mask": images[0], "image": images, "img2": images[:, :1]},) * 2, True),
        (lambda images: (torch.cat([images, images[:, :1]], dim=1), images[:, :1]), True),
        (list, True),
        # torchvision's own types always break the graph.
        (lambda images: (tv_tensors.Video(images), tv_tensors.Mask(images)), False),
    ],
    ids=["target", "detection batch", "named views", "alpha and mask", "list", "video"],
)
def test_the_transform_takes_any_sample_of_tensors(build, fullgraph, device):
    aug, sample = PhysAug(), build(make_images((2, 3, 8, 8), device=device))
    fast = torch.compile(aug, fullgraph=fullgraph, backend="aot_eager")
    out, expected = from_seed(fast, sample), from_seed(aug, sample)
    torch.testing.assert_close(out, expected, rtol=0, atol=0)
    assert type(out[0]) is type(sample[0])


def test_the_rank_and_a_new_p_reach_the_graph(device, monkeypatch):
    monkeypatch.setenv("RANK", "3")
    aug, images = PhysAug(), make_images((2, 3, 8, 8), device=device)
    fast = compiled(aug)
    assert torch.equal(from_seed(fast, images), from_seed(aug, images))
    aug.p = 0
    assert torch.equal(fast(images), images)


@pytest.mark.parametrize("preset", ["official", "paper"])
def test_a_gradient_passes_through(preset, device):
    images = make_images((2, 3, 8, 8), device=device).requires_grad_()
    params = PhysAug(preset).sample(2, 3, device)
    gradients = [
        torch.autograd.grad(function(images, params).square().sum(), images)
        for function in (compiled(physaug), physaug)
    ]
    torch.testing.assert_close(*gradients)


def test_a_generator_works_across_a_graph_break(device):
    eager, other = (PhysAug(generator=torch.Generator().manual_seed(1)) for _ in range(2))
    fast = torch.compile(other, backend="aot_eager")
    images = make_images((2, 3, 8, 8), device=device)
    for _ in range(2):
        assert torch.equal(fast(images), eager(images))


@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_bad_image_is_still_an_error(requires_grad):
    with pytest.raises(ValueError, match="by 255"):
        compiled(PhysAug())(torch.full((3, 8, 8), 200.0, requires_grad=requires_grad))


def test_inductor_with_given_parameters(device):
    def step(images, params):
        return atmospheric_blend(physaug(images, params), 0.5, 1.0) + waves_of(params, (9, 11))

    images = make_images((2, 3, 9, 11), layout="channels_last", device=device)
    params = PhysAug("paper").sample(2, 3, device)
    assert_matches(compiled(step, "inductor")(images, params), step(images, params))


def test_inductor_draws_anew_for_each_image_and_call(device):
    images = make_images((3, 8, 8), torch.uint8, device=device).repeat(4, 1, 1, 1)
    fast = compiled(BatchPhysAug(), "inductor")
    outs = torch.cat([from_seed(fast, images), fast(images)])
    assert len(outs.flatten(1).unique(dim=0)) == 8
    assert torch.equal(from_seed(fast, images), outs[:4])
