"""What a user does first, checked against the reference. Prints `build_info()` as JSON."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from PIL import Image
from torchvision.transforms import v2

import physaug_cuda
from physaug_cuda import PhysAug, build_info, physaug, reference

COMMAND = Path(sys.executable).with_name("physaug")


def transform_a_frame() -> None:
    frame = torch.randint(256, (3, 720, 1280), dtype=torch.uint8)
    for image in frame, frame.permute(1, 2, 0).numpy():
        result = v2.Compose([PhysAug()])(image)
        assert (type(result), result.dtype, result.shape) == (type(image), image.dtype, image.shape)
        assert (result != image).sum() > frame.numel() / 2


def match_the_reference(device: str) -> None:
    images = torch.rand(2, 3, 45, 67)
    params = PhysAug().sample(2)
    result = physaug(images.to(device), params, backend="native")
    torch.testing.assert_close(result.cpu(), reference.physaug(images, params), atol=1e-4, rtol=0)


def augment_a_folder(folder: Path) -> None:
    photo = Image.fromarray(torch.randint(256, (48, 64, 3), dtype=torch.uint8).numpy())
    (folder / "in").mkdir()
    photo.save(folder / "in" / "a.png")
    subprocess.run([COMMAND, "augment", "in", "out"], cwd=folder, stdout=sys.stderr, check=True)
    with Image.open(folder / "out" / "a.png") as result:
        assert result.size == photo.size
        assert result.tobytes() != photo.tobytes()


def preview_the_shipped_photo(folder: Path) -> None:
    subprocess.run([COMMAND, "preview"], cwd=folder, stdout=sys.stderr, check=True)
    assert (folder / "sheet.png").is_file()


if __name__ == "__main__":
    torch.manual_seed(0)
    transform_a_frame()
    match_the_reference("cpu")
    if build_info()["cuda"] and torch.cuda.is_available():
        match_the_reference("cuda")
    with tempfile.TemporaryDirectory() as scratch:
        augment_a_folder(Path(scratch))
        preview_the_shipped_photo(Path(scratch))
    print(json.dumps({**build_info(), "package": physaug_cuda.__file__}))
