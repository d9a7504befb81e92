import json
import shutil
import subprocess

import pytest
import torch

from detectors import InputError, Predictor, open_dataset, train
from detectors.config.loading import config_from, load_config
from detectors.evaluation.metrics import score_detections
from detectors.models.build import _MODELS
from detectors.models.yolo import Yolo
from detectors.training.run_folder import History
from tests.conftest import REPOSITORY
from tests.detectors.tiny import DG_YOLO, MODELS, TINY, shrunk, tiny
from tests.detectors.training.runs import command, logged, saved

# Some made-up losses here are negative.
pytestmark = pytest.mark.filterwarnings("ignore:Data has no positive values")

PLAIN_SGD = {"optimizer": "sgd", "momentum": 0, "weight_decay": 0, "warmup_steps": 0, "decay": []}


@pytest.mark.parametrize("run", ["trained_run", "trained_rcnn"])
def test_a_tiny_model_overfits_a_few_images(run, request):
    folder = request.getfixturevalue(run)
    assert json.loads((folder / "metrics.json").read_text())["ap50"] > 0.9
    assert float(logged(folder)[-1]["loss"]) < 0.2 * float(logged(folder)[0]["loss"])
    assert (folder / "curves.png").stat().st_size
    assert b"validation/ap50" in next((folder / "tensorboard").iterdir()).read_bytes()
    assert load_config(folder / "config.yaml") == config_from(saved(folder)["config"])


def test_dg_yolo_logs_every_term_and_saves_its_domain_head(few_images, tmp_path):
    settings = DG_YOLO | {"train.epochs": 3, "eval.every": 2}
    state = torch.get_rng_state()
    train(tiny("yolo", few_images, settings), tmp_path)
    assert torch.get_rng_state().equal(state)
    assert list(logged(tmp_path)[0]) == [
        *("step", "epoch", "rate", "loss", "class", "coord", "object", "no_object"),
        *("irm", "domain", "domain_accuracy"),
    ]
    assert [row["step"] for row in logged(tmp_path, "validation")] == ["4", "6"]
    assert saved(tmp_path)["step"] == 6
    assert any(name.startswith("domain_classifier") for name in saved(tmp_path)["model"])


@pytest.mark.parametrize("model", MODELS)
def test_mixed_precision_and_letterboxing(model, few_images, tmp_path, device, monkeypatch):
    kind, seen = _MODELS[model], set()
    forward = kind.forward

    def spy(self, batch):
        seen.add((batch.boxes[0].dtype, batch.images.shape, torch.is_autocast_enabled(device.type)))
        return forward(self, batch)

    monkeypatch.setattr(kind, "forward", spy)
    machine = {"precision": "bf16-mixed", "device": device.type}
    settings = {
        "machine": machine,
        "input.square": True,
        "input.crop": None,
        "input.long_side": 128,
        "water.train": True,
    }
    assert train(tiny(model, few_images, settings), tmp_path)["step"] == 4
    assert {x.dtype for x in saved(tmp_path)["model"].values()} == {torch.float32, torch.int64}
    assert seen == {(torch.float32, (4, 3, 128, 128), True)}


def test_a_random_start_freezes_nothing(few_images, tmp_path, monkeypatch):
    for name, value in {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "job"}.items():
        monkeypatch.setenv(name, value)  # a batch job's tasks are not this run's processes
    smaller = {name: value for name, value in TINY.items() if "frozen" not in name}
    train(shrunk("quick-faster-rcnn", {"data": few_images}, smaller), tmp_path)
    assert saved(tmp_path)["model"]["backbone.body.layer1.0.bn2.weight"].any()


def test_validating_on_training_images_must_be_asked_for(few_images, tmp_path):
    with pytest.raises(InputError, match="5 images of val are also in val"):
        train(tiny("yolo", few_images, {"train.split": "val"}), tmp_path)


@pytest.fixture
def known_gradient(monkeypatch):
    """Makes the loss the count of boxes times one weight, and records both."""
    calls = []

    def forward(model, batch):
        weight, count = model.heads[0].output.bias[0], sum(map(len, batch.boxes))
        calls.append((weight.item(), count))
        return {"loss": count * weight}

    monkeypatch.setattr(Yolo, "forward", forward)
    return calls


def test_accumulation_averages_exactly_its_batches(known_gradient, few_images, tmp_path):
    own = PLAIN_SGD | {"rate": 0.01, "clip": None, "batch": 1, "accumulate": 3, "epochs": 1}
    train(tiny("yolo", few_images, {"train": own}), tmp_path)
    weights, counts = torch.tensor(known_gradient).view(3, 3, 2).unbind(2)
    after = -0.01 * counts.mean(1).cumsum(0)
    torch.testing.assert_close(weights, torch.tensor([0, *after[:2]])[:, None].expand(3, 3))
    torch.testing.assert_close(saved(tmp_path)["model"]["heads.0.output.bias"][0], after[2])


def test_gradients_are_clipped_before_the_step(known_gradient, few_images, tmp_path):
    train(tiny("yolo", few_images, {"train": PLAIN_SGD | {"rate": 0.1, "clip": 0.5}}), tmp_path)
    assert [weight for weight, _ in known_gradient] == pytest.approx([0, -0.05, -0.1, -0.15])


@pytest.mark.parametrize("broken", ["loss", "weights"])
def test_what_is_not_finite_stops_the_run_unsaved(broken, few_images, tmp_path, monkeypatch):
    def forward(model, batch):
        zero = 0 * model.heads[0].output.bias[0]
        if batch.progress < 0.5:
            return {"loss": zero}
        return {"loss": zero.log() if broken == "loss" else zero.sqrt()}

    monkeypatch.setattr(Yolo, "forward", forward)
    with pytest.raises(InputError, match=f"diverged at step 3: not finite: {broken}"):
        train(tiny("yolo", few_images, {"machine.checkpoint_seconds": 0}), tmp_path)
    assert saved(tmp_path)["step"] == 2


def test_the_best_checkpoint_is_the_best_validation():
    rows = [{"step": step, "ap": ap} for step, ap in enumerate([0.1, 0.4, None, 0.4, 0.3])]
    assert History(validations=rows).best("ap")["step"] == 3


def test_a_run_can_start_from_another(trained_run, few_images, tmp_path):
    settings = {"weights": trained_run / "best.pt", "train.rate": 1e-9, "eval.split": "train"}
    settings |= {"input.short_side": (64, 64), "train.max_steps": 1} | DG_YOLO
    assert train(tiny("yolo", few_images, settings), tmp_path)["ap50"] > 0.8


@pytest.mark.slow
def test_two_processes(trained_run, few_images, tmp_path):
    """Five images do not divide by two, and each must be scored once."""
    settings = {"weights": trained_run / "last.pt", "train.accumulate": 2, "train.rate": 1e-4}
    config, folder = tiny("yolo", few_images, settings | DG_YOLO), tmp_path / "run"
    launcher = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    arguments = command(config, folder, *launcher, "--nproc-per-node=2")
    result = subprocess.run(arguments, cwd=REPOSITORY, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("The run is in") == 1
    assert [row["step"] for row in logged(folder)] == ["1", "2"]
    assert len(list((folder / "tensorboard").iterdir())) == 1

    samples, predictor = open_dataset(few_images).split("val"), Predictor.load(folder, device="cpu")
    alone = score_detections(samples, predictor.detect_samples(samples), predictor.classes)
    assert alone["ap"] > 0
    assert json.loads((folder / "metrics.json").read_text())["ap"] == pytest.approx(alone["ap"])


@pytest.mark.slow
def test_two_processes_on_a_backbone_with_unused_layers(few_images, tmp_path):
    config = tiny("yolo", few_images, {"backbone.name": "hrnet_w18_small", "train.epochs": 1})
    launcher = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    arguments = command(config, tmp_path / "run", *launcher, "--nproc-per-node=2")
    subprocess.run(arguments, cwd=REPOSITORY, check=True, timeout=300)
    assert saved(tmp_path / "run")["step"] == 2


def test_a_truncated_image_is_named_before_the_first_step(few_images, tmp_path):
    data = shutil.copytree(few_images, tmp_path / "data")
    image = next((data / "images" / "val").iterdir())
    image.write_bytes(image.read_bytes()[:-300])
    with pytest.raises(InputError, match=image.name):
        train(tiny("yolo", data), tmp_path / "run")
    assert not list((tmp_path / "run").glob("[!.]*"))


def test_type_8_neither_trains_nor_picks_a_checkpoint(few_images, tmp_path):
    data = tmp_path / "urpc"
    for folder in ("train2017", "val2017", "val_type3", "val_type8"):
        for kind in ("images", "labels"):
            shutil.copytree(few_images / kind / "val", data / folder, dirs_exist_ok=True)
    for settings in (
        {"eval.split": "val_type3"},
        {"eval.split": "val_type8"},
        {"train.split": "val_type8"},
    ):
        with pytest.raises(InputError, match="is held out"):
            train(tiny("yolo", data, settings), tmp_path / "run")
    with pytest.raises(InputError, match="only ever tested"):
        train(tiny("yolo", data, {"water": {"train": True, "types": [1, 8]}}), tmp_path / "run")


@pytest.mark.parametrize("where", ["before-resize", "after-resize", "device"])
def test_only_the_given_share_of_the_run_is_augmented(where, few_images, tmp_path, monkeypatch):
    shown, forward = [], Yolo.forward
    monkeypatch.setattr(Yolo, "forward", lambda x, y: shown.append(y.images) or forward(x, y))
    short = {"train.batch": 1, "train.accumulate": 2, "train.epochs": 1}
    window = {"augmentation": "physaug", "physaug.where": where, "train.augmented": (0.25, 0.75)}
    train(tiny("yolo", few_images, short), tmp_path / "plain")
    train(tiny("yolo", few_images, short | window), tmp_path / "window")
    changed = [not x.equal(y) for x, y in zip(shown[:8], shown[8:], strict=True)]
    assert changed == [False] * 2 + [True] * 4 + [False] * 2
