"""What comes out of the transform for each kind of tensor that goes in."""

import pytest
import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

from physaug_cuda import BatchPhysAug, PhysAug, atmospheric_blend, physaug, random_filter
from tests.support import DTYPES, LAYOUTS, assert_matches, make_images

VIEWS = {
    "crop": lambda images: images[..., 2:-3, 1:-2],
    "every other": lambda images: images[::2, :, ::2, ::2],
    "transposed": lambda images: images.mT,
    "expanded batch": lambda images: images[:1].expand(4, -1, -1, -1),
    "expanded channel": lambda images: images[:, :1].expand(-1, 3, -1, -1),
    "channels first in memory": lambda images: images.transpose(0, 1),
}


def count_different(images):
    return len(images.flatten(1).double().unique(dim=0))


@pytest.mark.parametrize("shape", [(3, 9, 11), (2, 3, 9, 11), (2, 2, 3, 9, 11)])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_tensor_keeps_all_but_its_values(shape, layout, dtype, device):
    images = make_images(shape, dtype, layout, device)
    before = images.clone()
    out = PhysAug()(images)
    assert type(out) is torch.Tensor
    assert (out.dtype, out.shape, out.device) == (dtype, shape, images.device)
    assert out.stride() == images.stride()
    assert torch.equal(images.double(), before.double())
    assert not torch.equal(out.double(), before.double())


@pytest.mark.parametrize(
    "call",
    [
        PhysAug(),
        lambda clips: random_filter(clips, torch.ones(3, 3)),
        lambda clips: atmospheric_blend(clips, 0.5, 1.0),
    ],
)
def test_leading_axes_that_cannot_be_merged_keep_their_layout(call, device):
    clips = make_images((2, 3, 4, 9, 11), device=device).transpose(1, 2)  # stored [N, C, T, H, W]
    torch.manual_seed(1)
    out = call(clips)
    torch.manual_seed(1)
    assert_matches(out, call(clips.contiguous()))
    assert out.stride() == clips.stride()


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_gives_what_its_copy_gives(view, device):
    images = view(make_images((4, 3, 17, 19), device=device))
    params = PhysAug().sample(*images.shape[:2], device)
    assert_matches(physaug(images, params), physaug(images.contiguous(), params))


@pytest.mark.parametrize("preset", ["official", "paper"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 1, 1), (8, 1, 1), (3, 1, 40), (3, 13, 3)])
@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_flat_and_tiny_images_stay_in_range(preset, shape, level, device):
    out = PhysAug(preset)(torch.full(shape, level, device=device))
    assert ((out >= 0) & (out <= 1)).all()


@pytest.mark.parametrize("channels", [1, 2, 4, 7])
def test_every_channel_is_augmented(channels, device):
    image = make_images((channels, 12, 12), device=device)
    assert (PhysAug(alpha=False)(image) != image).flatten(1).any(dim=1).all()


@pytest.mark.parametrize("shape", [(0, 3, 8, 8), (2, 0, 3, 8, 8), (0, 2, 3, 8, 8)])
@pytest.mark.parametrize("kernel_size", [3, 9, 45])
def test_an_empty_batch_comes_back_empty(shape, kernel_size, device):
    images = torch.empty(shape, dtype=torch.uint8, device=device)
    aug = PhysAug(kernel_size=kernel_size)
    assert aug(images).shape == aug(tv_tensors.Video(images)).shape == shape
    assert physaug(images, aug.sample(0)).shape == shape
    assert random_filter(images, torch.ones(kernel_size, kernel_size)).shape == shape
    assert atmospheric_blend(images, 0.5, 1.0).shape == shape


def test_each_image_of_a_batch_has_its_own_draw(device):
    images = make_images((3, 8, 8), device=device).expand(4, 5, -1, -1, -1)
    assert count_different(PhysAug()(images).flatten(0, 1)) == 20


@pytest.mark.parametrize("autocast", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("kernel_size", [3, 45])
def test_autocast_changes_nothing(autocast, dtype, kernel_size, device):
    images = make_images((8, 3, 24, 24), dtype, device=device)
    aug = PhysAug(p=0.5, kernel_size=kernel_size)
    torch.manual_seed(1)
    expected = aug(images)
    with torch.autocast(device.type, autocast):
        torch.manual_seed(1)
        out = aug(images)
        torch.manual_seed(1)
        params = aug.sample(8, 3, device)
        replayed = physaug(images, params)
    assert out.dtype == replayed.dtype == dtype
    assert torch.equal(out, expected)
    assert torch.equal(replayed, expected)
    assert 0 < params.applied.sum() < 8
    assert torch.equal(out[~params.applied], images[~params.applied])


@pytest.mark.parametrize("dtype", DTYPES)
def test_p_of_zero_gives_an_exact_copy(dtype, device):
    images = (make_images((2, 3, 9, 9)).double() / 3).to(device, dtype)
    if not dtype.is_floating_point:
        images = make_images((2, 3, 9, 9), dtype, device=device)
    out = PhysAug(p=0)(images)
    assert torch.equal(out.double(), images.double())
    assert out.data_ptr() != images.data_ptr()


def test_torchs_defaults_change_nothing():
    image = make_images((3, 8, 8))
    torch.manual_seed(1)
    expected = PhysAug()(image)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.device("meta"), torch.inference_mode():
            torch.manual_seed(1)
            out = PhysAug()(image)
            torch.manual_seed(1)
            replayed = physaug(image, PhysAug().sample(1))
    finally:
        torch.set_default_dtype(torch.float32)
    assert torch.equal(out, expected)
    assert torch.equal(replayed, expected)


@pytest.mark.parametrize("kind", [tv_tensors.Image, tv_tensors.Video])
@pytest.mark.parametrize("returns", ["Tensor", "TVTensor"])
def test_a_typed_tensor_keeps_its_type(kind, returns, device):
    images = kind(make_images((2, 3, 8, 8), torch.uint8, "channels_last", device))
    with tv_tensors.set_return_type(returns):
        outs = [PhysAug()(images), physaug(images, PhysAug().sample(2))]
        outs.append(atmospheric_blend(images, 0.5, 1.0))
    assert [(type(out), out.stride()) for out in outs] == [(kind, images.stride())] * 3


@pytest.mark.parametrize("preset", ["official", "paper"])
def test_the_frames_of_a_video_share_a_draw(preset, device):
    frame = make_images((3, 8, 8), device=device)
    clips = tv_tensors.Video(frame.expand(4, 5, -1, -1, -1))
    out = PhysAug(preset)(clips)
    assert [count_different(clip) for clip in out] == [1] * 4
    assert count_different(out) == 4
    assert count_different(BatchPhysAug(preset)(tv_tensors.Video(clips[0]))) == 1


def test_a_video_is_made_again_from_one_draw_for_each_clip(device):
    clips, aug = tv_tensors.Video(make_images((2, 5, 3, 8, 8), device=device)), PhysAug()
    torch.manual_seed(1)
    expected = aug(clips)
    torch.manual_seed(1)
    assert torch.equal(physaug(clips, aug.sample(2, 3, device)), expected)


def test_it_works_among_torchvisions_transforms():
    image = make_images((3, 8, 8), torch.uint8)
    aug = PhysAug()
    pipeline = v2.Compose([v2.ToImage(), aug, v2.ToDtype(torch.float32, scale=True)])
    torch.manual_seed(1)
    out = pipeline(image)
    torch.manual_seed(1)
    assert isinstance(aug, v2.Transform)
    assert_matches(out, aug(image) / 255)


def test_it_needs_none_of_torchvisions_hooks(monkeypatch):
    for hook in ("forward", "transform", "_transform", "make_params", "_get_params"):
        monkeypatch.delattr(v2.Transform, hook, raising=False)
    image = tv_tensors.Image(make_images((3, 8, 8)))
    assert not torch.equal(v2.Compose([PhysAug()])({"image": image})["image"], image)
