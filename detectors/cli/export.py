"""`physaug-detect export`."""

from physaug_cuda.io import printable


def export(run: str, out: str | None = None, checkpoint: str = "last") -> int:
    """Exports a YOLO run through torch.export, without its training-only parts.

    Args:
        run: The run's folder, or a checkpoint.
        out: The `.pt2` file. By default it lies beside the checkpoint, under the same name.
        checkpoint: `last` or `best`.
    """
    from detectors.inference import exporting

    print(printable(f"Wrote {exporting.export(run, out, checkpoint)}"))
    return 0
