import shutil
from pathlib import Path

import pytest
import torch

from detectors.water.wct2 import CHECKPOINTS, Haar, load_wct2
from physaug_cuda.io import InputError

# The layers of clovaai/WCT2's cat5 model, as (inputs, outputs), and its wavelets' channels.
ENCODER = {
    **{"conv1_1": (3, 64), "conv1_2": (64, 64), "conv2_1": (64, 128), "conv2_2": (128, 128)},
    **{"conv3_1": (128, 256), "conv3_2": (256, 256), "conv3_3": (256, 256)},
    **{"conv3_4": (256, 256), "conv4_1": (256, 512)},
}
DECODER = {
    **{"conv4_1": (512, 256), "conv3_4_2": (1280, 256), "conv3_3": (256, 256)},
    **{"conv3_2": (256, 256), "conv3_1": (256, 128), "conv2_2_2": (640, 128)},
    **{"conv2_1": (128, 64), "conv1_2_2": (320, 64), "conv1_1": (64, 3)},
}


@pytest.fixture(scope="module")
def network(weights):
    return load_wct2(weights)


@pytest.mark.parametrize(
    ("part", "layers", "wavelet"),
    [("encoder", ENCODER, "pool"), ("decoder", DECODER, "recon_block")],
)
def test_the_tensors_have_the_checkpoints_names_and_shapes(network, part, layers, wavelet):
    expected = {"conv0.weight": (3, 3, 1, 1), "conv0.bias": (3,)} if part == "encoder" else {}
    for name, (inputs, outputs) in layers.items():
        expected |= {f"{name}.weight": (outputs, inputs, 3, 3), f"{name}.bias": (outputs,)}
    for level, channels in ((1, 64), (2, 128), (3, 256)):
        for band in ("LL", "LH", "HL", "HH"):
            expected[f"{wavelet}{level}.{band}.weight"] = (channels, 1, 2, 2)
    assert {key: x.shape for key, x in getattr(network, part).state_dict().items()} == expected


def test_the_bands_by_hand():
    bands = Haar(1).pool(torch.tensor([[[[1.0, 2], [4, 8]]]]))
    assert [band.item() for band in bands] == [7.5, 2.5, 4.5, 1.5]


def test_unpooling_is_exact():
    haar, features = Haar(5), torch.randint(-999, 999, (2, 5, 6, 10)).float()
    assert torch.equal(sum(haar.unpool(haar.pool(features))), features)


def test_style_is_taken_in_the_encoder_the_details_and_the_decoder(network):
    channels = [len(style.mean) for style in network.measure(torch.rand(3, 16, 16))]
    assert channels == [64, *[64] * 3, 128, *[128] * 3, 256, *[256] * 3, 512, 256, 128, 64]


def test_an_image_in_its_own_style_is_only_reconstructed(network):
    image = torch.rand(3, 24, 16)
    plain = network(image, lambda features: features)
    torch.testing.assert_close(network.transfer(image, network.measure(image)), plain)
    assert not torch.allclose(network.transfer(image, network.measure(image / 9)), plain)


def test_an_odd_size_moves_no_pixel(network):
    image = torch.rand(3, 19, 21)
    rows, columns = (torch.arange(24).clamp(max=side - 1) for side in image.shape[1:])
    whole = network(image[:, rows][:, :, columns], lambda features: features)
    torch.testing.assert_close(network(image, lambda features: features), whole[:, :19, :21])


def test_loading_takes_the_files_values_and_no_random_numbers(weights):
    state = torch.get_rng_state()
    loaded = load_wct2(weights).decoder.state_dict()
    assert torch.equal(torch.get_rng_state(), state)
    torch.testing.assert_close(loaded, torch.load(weights / CHECKPOINTS["decoder"]))


def test_missing_and_foreign_files_are_named(weights, tmp_path):
    encoder = tmp_path / CHECKPOINTS["encoder"]
    with pytest.raises(InputError, match=f"has no {encoder.name}"):
        load_wct2(tmp_path)
    shutil.copy(weights / CHECKPOINTS["decoder"], encoder)
    with pytest.raises(InputError, match=r"encoder.* is for another model: it has no tensor conv0"):
        load_wct2(tmp_path)
    torch.save({"conv0.weight": Path()}, encoder)
    with pytest.raises(InputError, match="more than tensors"):
        load_wct2(tmp_path)
