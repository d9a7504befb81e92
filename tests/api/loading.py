"""What the loader tests run in other processes, which must be able to import it quickly."""

import json

import torch
from torch.utils.data import DataLoader, Dataset

from physaug_cuda import BatchPhysAug


class Draws(Dataset):
    """Each item is the same image under each transform, so equal items mean equal draws."""

    def __init__(self, *transforms):
        self.transforms = transforms

    def __len__(self):
        return 4

    def __getitem__(self, index):
        image = torch.linspace(0, 1, 12).view(1, 3, 2, 2)
        return [str(transform(image).tolist()) for transform in self.transforms]


def seeded():
    return torch.Generator().manual_seed(7)


def make_dataset(kind=BatchPhysAug):
    """Without a generator, and with one that two transforms share."""
    generator = seeded()
    return Draws(kind(), kind(generator=generator), kind(generator=generator))


def load(dataset, epochs=2, **options):
    loader = DataLoader(dataset, batch_size=None, **options)
    return [draw for _ in range(epochs) for item in loader for draw in item]


def run_rank(rank, folder):
    store = torch.distributed.FileStore(str(folder / "store"), 2)
    dataset = make_dataset()  # before the group exists, as many scripts do
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    torch.manual_seed(0)
    draws = load(dataset, 1)
    for method in ("fork", "spawn"):
        draws += load(dataset, 1, num_workers=1, multiprocessing_context=method, timeout=120)
    (folder / f"{rank}.json").write_text(json.dumps(draws))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


class Coins(Dataset):
    """Whether each transform augments, with or without torch.compile."""

    def __init__(self, *transforms, compiled=False):
        self.transforms, self.compiled = transforms, compiled

    def __len__(self):
        return 2

    def __getitem__(self, index):
        image, coins = torch.linspace(0, 1, 12).view(1, 3, 2, 2), []
        for each in self.transforms:
            call = torch.compile(each, backend="eager", fullgraph=True) if self.compiled else each
            coins.append(int(not torch.equal(call(image), image)))
        return coins


def unnormalised(p):
    return BatchPhysAug(mean=0, std=1, p=p)


def follow_schedule(dataset, method="fork"):
    """The coins of an epoch as it was made, and of one for each later p of the first transform."""
    options = {"multiprocessing_context": method, "persistent_workers": True, "timeout": 120}
    loader = DataLoader(dataset, batch_size=None, num_workers=1, **options)
    epochs = [max(loader)]
    for p in (1, 0):
        dataset.transforms[0].p = p
        epochs.append(max(loader))
    return epochs


def run_own_schedule(aug, pipe):
    """As a rank or a run of a sweep does, while its parent goes on to another p."""
    pipe.recv()
    before = aug.p
    epochs = follow_schedule(Coins(aug))
    aug.p = 0.25
    pipe.send((before, epochs))
