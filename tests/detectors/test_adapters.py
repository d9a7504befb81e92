"""Each adapter against its library's own way from a file to detections."""

import sys

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

from detectors import InputError, load_model


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    """Wide, and red more than blue, so that swapped sides or colours would show."""
    pixels = np.random.default_rng(0).random((6, 10, 3)) * [255, 150, 60]
    path = tmp_path_factory.mktemp("photo") / "a.png"
    Image.fromarray(pixels.astype(np.uint8)).resize((160, 96)).save(path)
    return path


def assert_same(model, photo, boxes, scores, labels, library_default):
    found = model(photo)
    assert 0 < min(scores) < library_default
    np.testing.assert_allclose(found.scores, scores, atol=1e-6)
    np.testing.assert_allclose(found.boxes, boxes, atol=1e-3)
    assert [model.classes[x] for x in found.labels] == labels
    swapped = model(np.array(Image.open(photo))[..., ::-1])
    assert swapped.boxes.shape != found.boxes.shape or abs(swapped.boxes - found.boxes).max() > 0.01


def calibrated(network, photo, size):
    """Gives random weights batch statistics, or nothing of the image would reach the heads."""
    network.eval()
    for norm in (x for x in network.modules() if isinstance(x, torch.nn.BatchNorm2d)):
        norm.train().momentum = 1
    image = torchvision.transforms.ToTensor()(Image.open(photo).resize(size))
    with torch.no_grad():
        network(torch.stack([image, image.flip(0), image * 0 + 0.45]))
    return network.eval()


def test_hugging_face(photo, tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.YolosConfig(
        **sizes, num_hidden_layers=1, image_size=[64, 64], num_detection_tokens=6
    )
    config.id2label, config.initializer_range = {0: "N/A", 1: "car", 2: "bus", 3: "N/A"}, 0.3
    prints = set()
    for seed, side in ((0, 64), (1, 64), (1, 96)):
        torch.manual_seed(seed)
        (network := transformers.YolosForObjectDetection(config).eval()).save_pretrained(tmp_path)
        processor = transformers.YolosImageProcessor(
            size={"shortest_edge": side, "longest_edge": 200}
        )
        processor.save_pretrained(tmp_path)
        prints.add((model := load_model(f"hf:{tmp_path}", device="cpu")).fingerprint)
    assert len(prints) == 3
    assert load_model(f"hf:{tmp_path}", device="cpu").fingerprint == model.fingerprint

    with torch.no_grad():
        raw = network(**processor(Image.open(photo), return_tensors="pt"))
    (own,) = processor.post_process_object_detection(raw, 0, [(96, 160)])
    labels = [config.id2label[x] for x in own["labels"].tolist()]
    assert_same(model, photo, own["boxes"], own["scores"], labels, 0.5)

    network.vit.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="its weights lack"):
        load_model(f"hf:{tmp_path}", device="cpu")


@pytest.mark.parametrize(
    ("name", "threshold"),
    [
        ("fasterrcnn_mobilenet_v3_large_320_fpn", "box_score_thresh"),
        ("ssdlite320_mobilenet_v3_large", "score_thresh"),
    ],
)
def test_torchvision(photo, monkeypatch, name, threshold):
    """Random weights stand in for the download."""

    def build(name, weights, get_model=torchvision.models.get_model, **options):
        torch.manual_seed(0)
        return calibrated(get_model(name, weights_backbone=None, **options), photo, (160, 96))

    monkeypatch.setattr(torchvision.models, "get_model", build)
    weights = torchvision.models.get_model_weights(name).DEFAULT
    image = weights.transforms()(Image.open(photo))
    with torch.no_grad():
        (own,) = build(name, weights, **{threshold: 0.001}).eval()([image])
    labels = [weights.meta["categories"][x] for x in own["labels"]]
    model = load_model(f"torchvision:{name}", device="cpu")
    assert_same(model, photo, own["boxes"], own["scores"], labels, 1)


def test_ultralytics(photo, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    ultralytics = pytest.importorskip("ultralytics")
    path, prints = tmp_path / "mine.pt", set()
    for seed in range(2):
        torch.manual_seed(seed)
        network = ultralytics.YOLO("yolo11n.yaml")
        calibrated(network.model, photo, (640, 384))
        network.save(path)
        prints.add((model := load_model(f"ultralytics:{path}", device="cpu")).fingerprint)
    assert len(prints) == 2
    (own,) = ultralytics.YOLO(path)(photo, conf=0.001, device="cpu")
    labels = [own.names[x] for x in own.boxes.cls.int().tolist()]
    assert_same(model, photo, own.boxes.xyxy, own.boxes.conf, labels, 0.25)


@pytest.mark.parametrize(("kind", "library"), [("hf", "transformers"), ("ultralytics",) * 2])
def test_a_missing_library_is_named(kind, library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=f"pip install {library}"):
        load_model(f"{kind}:any")
