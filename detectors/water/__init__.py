"""Water quality transfer: an image as it would look in eight kinds of water."""

from detectors.water.transform import WaterTransfer

__all__ = ["WaterTransfer"]
