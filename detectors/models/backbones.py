"""timm's models as feature extractors: loading their weights, and freezing parts of them."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

from detectors.config.schema import BackboneConfig
from detectors.models import darknet
from detectors.models.weights import read_tensors, require_tensors
from physaug_cuda.io import InputError

_HOW_TO_GO_ON = "Give a file as backbone.weights, or `random` to start from nothing."

# A feature extractor has no classifier, and timm warns about the weights of the one it left out.
logging.getLogger("timm.models._builder").addFilter(lambda x: "Unexpected keys" not in str(x.msg))


class TimmBackbone(nn.Module):
    """Gives one map for each of `strides`. `dilated` keeps the last stage at stride 16."""

    def __init__(
        self, config: BackboneConfig, strides: Sequence[int], *, load: bool, dilated: bool = False
    ) -> None:
        super().__init__()
        weights = config.weights if load else "random"
        create = _create_darknet if config.name == darknet.NAME else _create
        options: dict[str, Any] = {"output_stride": 16} if dilated else {}
        if config.name.startswith("swin"):
            options["strict_img_size"] = False
        self.body = create(config.name, weights, options)
        info = self.body.feature_info
        reductions, channels = info.reduction(), info.channels()
        last_at = {reduction: index for index, reduction in enumerate(reductions)}
        if not last_at.keys() >= set(strides):
            raise InputError(
                f"backbone {config.name} has maps at strides {reductions}, "
                f"but this detector needs {list(strides)}"
            )
        self._chosen = [last_at[stride] for stride in strides]
        self._channels_at_end = getattr(self.body, "output_fmt", "NCHW") == "NHWC"
        self.channels: list[int] = [channels[index] for index in self._chosen]
        self.mean: tuple[float, ...] = tuple(self.body.pretrained_cfg["mean"])
        self.std: tuple[float, ...] = tuple(self.body.pretrained_cfg["std"])

        norms = [x for x in self.body.modules() if isinstance(x, nn.BatchNorm2d)]
        stages = _first_stages(self.body, config.frozen_stages)
        self._always_in_eval = [*stages, *(norms if config.frozen_norm != "nothing" else [])]
        for module in [*stages, *(norms if config.frozen_norm == "all" else [])]:
            module.requires_grad_(False)
        if load:
            self._try_out(config.name)

    def _try_out(self, name: str) -> None:
        try:
            with torch.no_grad():
                self.eval()(torch.zeros(1, 3, 64, 96))
        except (AssertionError, RuntimeError) as error:
            raise InputError(f"backbone {name} does not take images of any size: {error}") from None
        self.train()

    def train(self, mode: bool = True) -> TimmBackbone:
        super().train(mode)
        for module in self._always_in_eval:
            module.eval()
        return self

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.body(images)
        chosen = [maps[index] for index in self._chosen]
        return [x.permute(0, 3, 1, 2) for x in chosen] if self._channels_at_end else chosen


def _create(name: str, weights: str, options: dict[str, Any]) -> Any:
    if not timm.is_model(name):
        raise InputError(f"timm has no model {name!r}. `timm.list_models()` lists them.")
    if weights not in ("pretrained", "random"):
        tensors = read_tensors(Path(weights))
        # timm would leave at random whatever a foreign file lacks.
        require_tensors(timm.create_model(name, num_classes=0).state_dict(), tensors, weights)
        options = options | {"pretrained_cfg_overlay": {"state_dict": tensors}}
    try:
        return timm.create_model(name, weights != "random", features_only=True, **options)
    except Exception as error:  # timm and the hub's client fail in many ways
        cause = " ".join(str(error).split())[:300].rstrip(".")
        if weights == "random":
            raise InputError(f"{name} cannot serve as this detector's backbone: {cause}") from None
        message = f"cannot load {weights} weights into {name}: {cause}. {_HOW_TO_GO_ON}"
        raise InputError(message) from None


def _create_darknet(name: str, weights: str, options: dict[str, Any]) -> Any:
    """timm's Darknet-53 has Darknet's layers, but another slope and input scale."""
    if weights == "pretrained":
        raise InputError(
            f"plain {name} takes darknet53.conv.74 as backbone.weights. {darknet.WHERE_TO_GET} "
            f"For timm's own weights, set backbone.name to {name}.c2ns_in1k."
        )
    body = _create(name, "random", options)
    body.pretrained_cfg |= {"mean": (0.0,) * 3, "std": (1.0,) * 3}
    for module in body.modules():
        if isinstance(module, nn.LeakyReLU):
            module.negative_slope = darknet.SLOPE
    if weights != "random":
        darknet.load_backbone(body, Path(weights))
    return body


def _first_stages(body: Any, stages: int) -> list[nn.Module]:
    """The modules that run up to the map at stride 2 (the stem), 4 (stage 1), 8 and so on."""
    if stages < 0:
        return []
    info = body.feature_info
    ends = [x["module"] for x in info.info if x["reduction"] <= 2 << stages]
    if not ends:
        return []
    modules = dict(body.named_modules())
    # timm flattens some containers, and then joins their names with an underscore.
    end = modules.get(ends[-1]) or modules[ends[-1].replace(".", "_")]
    order = list(modules.values())
    before = set(order[: order.index(end)]) | set(end.modules())
    return [module for module in order if before.issuperset(module.modules())]
