"""Inputs and comparisons that several test files use."""

import torch

DTYPES = [torch.uint8, torch.uint16, torch.float16, torch.bfloat16, torch.float32, torch.float64]
LAYOUTS = ["channels_first", "channels_last"]
FULL_SCALE = {torch.uint8: 255, torch.uint16: 65535}


def make_images(shape, dtype=torch.float32, layout="channels_first", device="cpu"):
    """Noise over a slope, so that every channel has its own range and no two pixels agree."""
    slope = torch.linspace(0, 1, shape[-1]) * torch.rand(*shape[:-2], 1, 1)
    images = 0.5 * (slope + torch.rand(shape))
    if dtype in FULL_SCALE:
        images = (images * FULL_SCALE[dtype]).round()
    if layout == "channels_last":
        images = images.movedim(-3, -1).contiguous().movedim(-1, -3)
    return images.to(dtype).to(device)


def assert_matches(actual, expected, tolerance=1e-4):
    """The library's promise: floats within `tolerance` and a rounding, integers within a level."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.numel() == 0:
        return
    dtype, actual, expected = actual.dtype, actual.cpu().double(), expected.cpu().double()
    if dtype.is_floating_point:
        torch.testing.assert_close(actual, expected, atol=tolerance, rtol=torch.finfo(dtype).eps)
        return
    difference = (actual - expected).abs()
    assert difference.max() <= max(1, tolerance * FULL_SCALE[dtype])
    if dtype == torch.uint8:
        assert difference.count_nonzero() <= max(1, 0.01 * difference.numel())
