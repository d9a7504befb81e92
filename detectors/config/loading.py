"""Reads configs layer over layer, refuses settings that clash or do nothing, and writes them."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

import yaml
from pydantic import AfterValidator
from pydantic_core import to_jsonable_python

from detectors.config import Config, PhysAugForm
from detectors.files.validation import Value, refusal, validated
from detectors.files.yaml_files import Document
from physaug_cuda.io import InputError

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("shipped").glob("*.yaml"))}
HEADER = "# A run of physaug-detect. Its checkpoints hold the same settings.\n"

Settings = dict[str, Any]  # by dotted name


def load_config(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """A shipped config by its name, or a YAML file. Overrides are as `{"train.epochs": 3}`."""
    file, given = ConfigFile(source), flatten(overrides or {})
    config = config_from(file.settings | given)
    # A run wrote its default down. For other data that is no choice, which would accept a leak.
    is_of_a_run = file.path.read_bytes().startswith(HEADER.encode())
    is_new = is_of_a_run and "data" in given and "eval.split" not in given
    if is_new and config.eval.split == "val" and not config.train.holdout:
        config.eval.split = None
    with file.at():
        refuse_idle(config, [file.chosen, given], 0)
    refuse_idle(config, [file.chosen, given], 1)
    config.as_loaded = flatten(as_plain(config))  # type: ignore[misc]
    return config


class ConfigFile(Document):
    def __init__(self, source: str | Path) -> None:
        super().__init__(find_file(source, SHIPPED, "config"))
        self.settings = flatten(self.values)
        with self.at():
            typed(Config, self.settings)
        # A run's own file records what was done, and a copy of it lists every setting.
        is_record = self.path.name == "config.yaml" and self.path.with_name("last.pt").exists()
        self.chosen = {} if is_record else _chosen(self.settings)


def _chosen(settings: Settings) -> Settings:
    """Without the defaults, and in a list of most settings without what shipped configs give."""
    usual = [flatten(as_plain(Config()))]
    if len(settings) > len(usual[0]) / 2:
        usual += [flatten(Document(path).values) for path in SHIPPED.values()]
    return {
        name: x
        for name, x in settings.items()
        if x is False or x not in [y.get(name) for y in usual]
    }


def refuse_idle(config: Config, layers: list[Settings], at: int) -> None:
    for name, why in idle_settings(config, layers, at).items():
        raise refusal(name, why)


def check_assigned(config: Config) -> None:
    """Refuses an idle setting that a program has assigned."""
    now, loaded = flatten(as_plain(config)), getattr(config, "as_loaded", None)
    assigned = {x: y for x, y in now.items() if y != loaded[x]} if loaded else _chosen(now)
    refuse_idle(config_from(now), [loaded or {}, assigned], 1)


def find_file(source: str | Path, shipped: Mapping[str, Path], kind: str) -> Path:
    path = shipped.get(str(source), Path(source))
    if not path.is_file():
        raise InputError(f"no {kind} {source}. Give a YAML file, or one of: {', '.join(shipped)}")
    return path


def config_from(values: Mapping[str, Any]) -> Config:
    return check_config(typed(Config, flatten(values)))


def typed(kind: type[Value], settings: Settings) -> Value:
    """The dataclass `kind`, with these settings in place of its defaults."""
    values = as_plain(kind())
    known = flatten(values)
    for name, value in settings.items():
        if name not in known:
            hint = "".join(f" Did you mean {x}?" for x in get_close_matches(name, known, 1))
            raise refusal(name, f"there is no setting {name}.{hint}")
        section, _, field = name.rpartition(".")
        (values[section] if section else values)[field] = as_plain(value)
    return validated(kind, values)


def as_plain(value: Any) -> Any:
    """Dicts, lists, numbers and strings alone."""
    return to_jsonable_python(value, fallback=str)


def as_yaml(config: Config) -> str:
    return HEADER + yaml.safe_dump(as_plain(config), sort_keys=False, allow_unicode=True)


def identity(config: Config) -> Settings:
    """What makes it this run. The data may move, and its digest says what it holds."""
    free = ("data", "images", "machine.")
    return {x: y for x, y in flatten(as_plain(config)).items() if not x.startswith(free)}


def differences(before: Config, now: Config) -> list[str]:
    old, new = identity(before), identity(now)
    return [f"{x} is {old[x]}, not {new[x]}" for x in new if old[x] != new[x]]


def flatten(values: Mapping[str, Any]) -> Settings:
    """`physaug.settings` is one setting."""
    settings: Settings = {}
    for key, value in values.items():
        is_section = isinstance(value, Mapping) and "." not in key
        settings |= {f"{key}.{x}": y for x, y in value.items()} if is_section else {key: value}
    return settings


def check_config(config: Config) -> Config:
    size, yolo, is_yolo = config.input, config.yolo, config.model == "yolo"
    if size.short_side[0] > size.short_side[1]:
        raise InputError(f"input.short_side must go from low to high, not {size.short_side}")
    if not config.train.augmented[0] < config.train.augmented[1]:
        raise InputError(f"train.augmented must go from low to high, not {config.train.augmented}")
    if size.square and size.crop:
        raise InputError("input.square would pad each of input.crop's windows to a whole image")
    if size.square and size.long_side % 32:
        raise InputError(f"input.square needs a multiple of 32 as long_side, not {size.long_side}")
    if (yolo.dim or yolo.irm) and not is_yolo:
        raise InputError(f"yolo.dim and yolo.irm are for model yolo, not {config.model}")
    if yolo.dim and not (config.water.train and len(config.water.types) > 1):
        raise InputError("yolo.dim tells water types apart: it needs water.train, and two types")
    types = config.water.seen_types
    if config.water.train and not (types and types == sorted({*types} & {*range(1, 8)})):
        raise InputError(
            f"water.types must be some of 1 to 7, each once, not {types}. 8 is only ever tested on."
        )
    if config.weights == "coco" and config.model != "faster-rcnn":
        raise InputError("weights `coco` are Faster R-CNN's. For YOLO, give yolov3.weights.")
    return config


CheckedConfig = Annotated[Config, AfterValidator(check_config)]


class _Need(NamedTuple):
    settings: str  # how their names begin
    switch: str
    wording: str
    is_met: Callable[[Config], bool]
    for_testing: bool = False  # they may be meant for `evaluate`, if the switch stands beside them


_STEPS = {
    "occlusion": {"particles", "frequency", "angle", "strength", "depth", "center", "noise"},
    "illumination": {"kernel_size", "identity", "sigma", "stretch"},
}


def _has_its_steps(config: Config) -> bool:
    given, (only, _, kind) = config.physaug.settings, config.augmentation.partition("-")
    off = [x for x in _STEPS if not given.get(x, kind != "only" or x == only)]
    return not any(given.keys() & _STEPS[step] for step in off)


def _is_augmented(config: Config) -> bool:
    return config.augmentation != "none"


_NEEDS = (
    _Need("physaug.", "augmentation", "physaug", lambda x: x.augmentation in get_args(PhysAugForm)),
    _Need("physaug.settings", "augmentation", "physaug (with their step on)", _has_its_steps),
    _Need("yolo.", "model", "yolo", lambda x: x.model == "yolo"),
    _Need("yolo.dim_", "yolo.dim", "true", lambda x: x.yolo.dim),
    _Need("yolo.irm_", "yolo.irm", "true", lambda x: x.yolo.irm),
    _Need("faster_rcnn.", "model", "faster-rcnn", lambda x: x.model == "faster-rcnn"),
    _Need(
        "faster_rcnn.channels faster_rcnn.first_stride",
        *("faster_rcnn.neck", "fpn", lambda x: x.faster_rcnn.neck == "fpn"),
    ),
    _Need("anchor_free.", "model", "anchor-free", lambda x: x.model == "anchor-free"),
    _Need("input.crop_", "input.crop", "[height, width]", lambda x: x.input.crop is not None),
    _Need("train.augmented", "augmentation", "physaug (or another)", _is_augmented),
    _Need("water.types", "water.train", "true", lambda x: x.water.train),
    _Need(
        "water.engine water.styles water.weights",
        *("water.train", "true (or false, to only test in it)", lambda x: x.water.train, True),
    ),
    _Need("train.momentum", "train.optimizer", "sgd", lambda x: x.train.optimizer == "sgd"),
    _Need(
        "train.decay",
        *("train.epochs", "(more than those)"),
        lambda x: x.train.decay == "cosine" or min(x.train.decay) < x.train.epochs,
    ),
    _Need("backbone.weights", "weights", "null", lambda x: x.weights is None),
    _Need("backbone.frozen_", "backbone.weights", "pretrained", lambda x: not x.starts_at_random),
)
_OFF = ("False", "None", "[]", "{}", "-1", "nothing")  # these ask for nothing


def idle_settings(config: Config, layers: Sequence[Mapping[str, Any]], at: int) -> dict[str, str]:
    """Why each setting of `layers[at]` that would do nothing does nothing.

    A later layer wins, and may switch off what an earlier one has set up, as for a baseline.
    """
    off = (*_OFF, "random") if "weights" in layers[at] else _OFF
    later = {name for layer in layers[at + 1 :] for name in layer}
    return {
        name: f"{name} does nothing without `{need.switch}: {need.wording}`"
        for need in reversed(_NEEDS)
        for name, value in layers[at].items()
        if name.startswith(tuple(need.settings.split())) and str(value) not in off
        if not {name, need.switch} & later and not need.is_met(config)
        if not (need.for_testing and any(need.switch in layer for layer in layers))
    }
