"""However a file of parameters is damaged, it gives the same draw or an error that names it."""

import pytest
import torch

from physaug_cuda import Params, PhysAug, physaug
from physaug_cuda.effects import POINTWISE
from tests.fuzzing import OTHER_VALUES, damaged_bytes, damaged_tree, rounds


def loaded_or_none(path):
    try:
        return Params.load(path)
    except ValueError as error:
        if str(path) not in str(error):
            raise
    return None


def test_damaged_bytes_never_give_another_draw(tmp_path):
    params, path, found = PhysAug().sample(9), tmp_path / "draw.pt", []
    params.save(path)
    whole = path.read_bytes()
    for _, chance in rounds(250):
        path.write_bytes(damaged_bytes(whole, chance))
        found.append(loaded_or_none(path))
    assert {x and x == params for x in found} == {None, True}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("effects", [False, True])
def test_one_entry_changed(tmp_path, effects):
    path, images, found = tmp_path / "draw.pt", torch.rand(2, 3, 5, 5), []
    PhysAug(**dict.fromkeys(POINTWISE, effects)).sample(2).save(path)
    stored = torch.load(path)
    for _, chance in rounds(200):
        torch.save(damaged_tree(stored, chance, OTHER_VALUES), path)
        found.append(loaded_or_none(path))
    assert {x and physaug(images, x).shape for x in found} == {None, images.shape}
