"""The frames of a clip have one stretch."""

import pytest
import torch
from torchvision.tv_tensors import Video

from physaug_cuda import BatchPhysAug, Params, PhysAug, physaug, reference
from physaug_cuda._backend import operators
from tests.operators.test_physaug import LOUD
from tests.support import LAYOUTS, assert_matches, make_images


def fading(shape, dtype, layout, device):
    """Each frame has another range, so that its own stretch would show."""
    clips = make_images(shape, torch.float32, layout) * torch.rand(*shape[:-3], 1, 1, 1)
    return (clips * (255 if dtype == torch.uint8 else 1)).to(device, dtype)


def test_worked_by_hand(device):
    silent = torch.zeros(1, 1, 1)
    params = Params(torch.ones(1, 1, 1), silent, silent, silent, torch.zeros(1, 2), 0.0, 0.0)
    clip = Video(torch.tensor([[0.2, 0.4], [0.3, 0.6]], device=device).view(2, 1, 1, 2))
    module = BatchPhysAug(mean=0, std=1)
    for out in (physaug(clip, params), module(clip, params), reference.physaug(clip, params)):
        assert out.flatten().tolist() == pytest.approx([0, 0.5, 0.25, 1], abs=3e-5)
    each_frame = params[[0, 0]]
    assert physaug(clip, each_frame).flatten().tolist() == pytest.approx([0, 1, 0, 1], abs=6e-5)


@pytest.mark.parametrize("kernel_size", [3, 9])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
def test_clips_match_the_reference_and_share_nothing(device, dtype, layout, kernel_size):
    clips = fading((3, 4, 3, 10, 24), dtype, layout, device)
    params = PhysAug("paper", kernel_size=kernel_size, **LOUD).sample(3, 3, device)
    params.applied[1] = False
    for index, out in enumerate(physaug(Video(clips), params)):
        assert_matches(out, reference.physaug(clips[index].cpu(), params[index]))


def test_a_clip_so_dark_that_the_integer_filter_gives_way(device):
    clip = fading((3, 3, 10, 24), torch.uint8, "channels_first", device) // 32
    params = PhysAug().sample(1, 3, device)
    assert_matches(physaug(Video(clip), params), reference.physaug(clip.cpu(), params))


def test_a_clip_that_several_threads_share(device):
    clip = fading((4, 1, 140, 480), torch.uint8, "channels_first", device)
    params = PhysAug().sample(1, 1, device)
    assert_matches(physaug(Video(clip), params), reference.physaug(clip.cpu(), params))


def test_a_lamp_in_one_frame_makes_no_other_pixel_flicker(device):
    clip = (make_images((3, 12, 16), device=device) / 4).repeat(3, 1, 1, 1)
    clip[1, :, :2, :2] = 1
    for out in (PhysAug()(Video(clip)), BatchPhysAug()(Video(clip))):
        assert torch.equal(out[0, :, 3:], out[1, :, 3:])


def test_an_rgba_clip(device):
    clip = fading((2, 4, 10, 24), torch.uint8, "channels_last", device)
    params = PhysAug().sample(1, 4, device)
    out = physaug(Video(clip), params)
    assert torch.equal(out[:, 3], clip[:, 3])
    assert_matches(out[:, :3], reference.physaug(clip[:, :3].cpu(), params))


def test_on_cuda_a_bad_frame_spoils_its_clip_and_no_other(emulate):
    clips, emulator = make_images((2, 3, 3, 8, 8)), emulate()
    clips[1, 2, 0, 0, 0] = 255
    out = PhysAug()(Video(clips))
    assert out[0].isfinite().all()
    assert out[1].isnan().all()
    with pytest.raises(ValueError, match=r"0\.\.1"):
        emulator.check()


@pytest.mark.parametrize(("frames", "stacked"), [(0, True), (-2, True), (3, True), (2, False)])
def test_the_operator_refuses_frames_that_make_no_clips(frames, stacked):
    out, images = torch.zeros(2, 4, 1, 2, 2)
    sources = [images] if stacked else list(images)
    with pytest.raises(ValueError, match="multiple of frames"):
        operators.call("physaug", out, sources, None, None, None, 0, 1, [], [], frames, 0)
