"""A timm model as a backbone: loaded, and partly frozen."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

from detectors.config import BackboneConfig
from detectors.models.weights import (
    DARKNET_NAME,
    DARKNET_SLOPE,
    WHERE_TO_GET,
    load_darknet_backbone,
    read_tensors,
    require_tensors,
)
from physaug_cuda.io import InputError

_HOW_TO_GO_ON = "Give a file as backbone.weights, or `random` to start from nothing."

# A feature extractor has no classifier, and timm warns about the weights of the one it left out.
logging.getLogger("timm.models._builder").addFilter(lambda x: "Unexpected keys" not in str(x.msg))


class TimmBackbone(nn.Module):
    """Gives one map for each of `strides`. `dilated` keeps the last stage at stride 16."""

    norm_eps: float | None = None

    def __init__(
        self, config: BackboneConfig, strides: Sequence[int], *, load: bool, dilated: bool = False
    ) -> None:
        super().__init__()
        weights = config.weights if load else "random"
        create = _create_darknet if config.name == DARKNET_NAME else _create
        options: dict[str, Any] = {"output_stride": 16} if dilated else {}
        if config.name.startswith("swin"):
            options["strict_img_size"] = False
        if max(strides) < 32 and not dilated:  # timm then leaves the later stages out
            whole = create(config.name, "random", options).feature_info.info
            early = (at for at, x in enumerate(whole) if x["reduction"] <= max(strides))
            options["out_indices"] = [*early]
        self.body = create(config.name, weights, options)
        info = self.body.feature_info
        reductions, channels = info.reduction(), info.channels()
        last_at = {reduction: index for index, reduction in enumerate(reductions)}
        if not last_at.keys() >= set(strides):
            raise InputError(
                f"backbone {config.name} has maps at strides {reductions}, "
                f"but this detector needs {list(strides)}"
            )
        self.strides = strides
        self._chosen = [last_at[stride] for stride in strides]
        self._channels_at_end = getattr(self.body, "output_fmt", "NCHW") == "NHWC"
        self.channels: list[int] = [channels[index] for index in self._chosen]
        self.mean: tuple[float, ...] = tuple(self.body.pretrained_cfg["mean"])
        self.std: tuple[float, ...] = tuple(self.body.pretrained_cfg["std"])

        self._norms = [x for x in self.body.modules() if isinstance(x, nn.BatchNorm2d)]
        behind, before = list(map(_parameters_behind, self._try_out(config.name))), set[Any]()
        for reduction, own in zip(reductions, behind, strict=True):
            # HRNet's fine maps come from its very end, and are no stage on the way to the last.
            if 0 <= config.frozen_stages >= math.log2(reduction) - 1 and own <= behind[-1]:
                before = own
        stages = [x for x in self.body.modules() if before >= {*x.parameters()} != set()]
        self.unused = {*self.body.parameters()}.difference(*(behind[at] for at in self._chosen))
        self._always_in_eval = [*stages, *(self._norms if config.frozen_norm != "nothing" else [])]
        for part in [*before, *(self._norms if config.frozen_norm == "all" else [])]:
            part.requires_grad_(False)
        self.train()

    def _try_out(self, name: str) -> list[Tensor]:
        try:
            with torch.enable_grad():
                return self.body.eval()(torch.zeros(1, 3, 64, 96))
        except (AssertionError, RuntimeError) as error:
            raise InputError(f"backbone {name} does not take images of any size: {error}") from None

    def set_norm_eps(self, eps: float | None) -> None:
        """For weights that were trained with another than timm's. Batch statistics keep timm's."""
        self.norm_eps = eps
        for norm in {*self._norms} & {*self._always_in_eval}:
            norm.eps = eps or norm.eps

    def train(self, mode: bool = True) -> "TimmBackbone":
        super().train(mode)
        for module in self._always_in_eval:
            module.eval()
        return self

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.body(images)
        chosen = [maps[index] for index in self._chosen]
        return [x.permute(0, 3, 1, 2) for x in chosen] if self._channels_at_end else chosen


def _parameters_behind(features: Tensor) -> set[nn.Parameter]:
    """Those that a map depends on. timm's names for its stages often name no module."""
    waiting, seen = [features.grad_fn], set[Any]()
    while waiting:
        if (node := waiting.pop()) and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return {node.variable for node in seen if hasattr(node, "variable")}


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
            f"plain {name} takes darknet53.conv.74 as backbone.weights. {WHERE_TO_GET} "
            f"For timm's own weights, set backbone.name to {name}.c2ns_in1k."
        )
    body = _create(name, "random", options)
    body.pretrained_cfg |= {"mean": (0.0,) * 3, "std": (1.0,) * 3}
    for module in body.modules():
        if isinstance(module, nn.LeakyReLU):
            module.negative_slope = DARKNET_SLOPE
    if weights != "random":
        load_darknet_backbone(body, Path(weights))
    return body
