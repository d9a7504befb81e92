"""`physaug-detect train`."""

import os
from pathlib import Path
from typing import Any

from physaug_cuda.io import InputError, printable


def train(out: str | None = None, config: str | None = None, *, settings: dict[str, Any]) -> int:
    """Trains a detector. Run again, it resumes.

    Each option below replaces a value of the config. The defaults shown are those of an empty one.

    Args:
        out: The run's folder.
        config: A YAML file, or quick-faster-rcnn, quick-dg-yolo, dwd, cityscapes or urpc. By
            default, that of the run in --out.
        settings: Replace the config's.
    """
    from detectors.config.loading import SHIPPED, load_config

    if out is None:
        raise InputError("train needs --out, the folder for the run")
    earlier = Path(out) / "config.yaml"
    if config is None and not earlier.is_file():
        raise InputError(f"a new run needs --config: a YAML file, or one of {', '.join(SHIPPED)}")
    chosen = load_config(config or earlier, settings)

    from detectors.evaluation.tables import class_table
    from detectors.training import trainer

    metrics = trainer.train(chosen, out)
    if os.environ.get("RANK", "0") == "0":
        print(class_table(metrics))
        print("\n" + printable(f"The run is in {out}. Try `physaug-detect evaluate {out}`."))
    return 0
