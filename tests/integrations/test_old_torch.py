"""What happens without the operators, as on a torch older than 2.10."""

import pytest
import torch

from physaug_cuda import PhysAug, physaug
from physaug_cuda._backend import operators


@pytest.fixture(autouse=True)
def _without_operators(monkeypatch):
    monkeypatch.setattr(operators, "_USES_TORCH_OPERATORS", False)


@pytest.mark.filterwarnings("ignore:.*[tT]race")
@pytest.mark.parametrize(
    "use",
    [
        lambda call, images: call(images.to("meta")),
        lambda call, images: torch.jit.trace(call, images),
        lambda call, images: torch.func.grad(lambda x: call(x).sum())(images),
        lambda call, images: torch.compile(call, backend="eager", fullgraph=True)(images),
    ],
    ids=["meta", "jit", "func", "fullgraph"],
)
def test_what_needs_a_newer_torch_says_so(use):
    params, apply = PhysAug().sample(2), operators.eager_on_old_torch(physaug)
    with pytest.raises(RuntimeError, match=r"torch 2\.10 or later"):
        use(lambda images: apply(images, params), torch.rand(2, 3, 8, 8))


def test_a_compiled_model_calls_it_between_graphs():
    params, images = PhysAug().sample(2), torch.rand(2, 3, 8, 8)
    apply = operators.eager_on_old_torch(physaug)
    model = torch.compile(lambda x: apply(1 - x, params) * 2, backend="aot_eager")
    assert torch.equal(model(images), physaug(1 - images, params) * 2)
