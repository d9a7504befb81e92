"""A new p reaches a loader's workers, and nothing else."""

import copy
import multiprocessing
import os
import pickle
from functools import partial

import pytest
from torch.utils.data import DataLoader

from physaug_cuda import PhysAug, build_info
from tests.api.loading import Coins, follow_schedule, run_own_schedule, unnormalised

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


@pytest.mark.parametrize(
    ("method", "make"),
    [("fork", PhysAug), ("fork", unnormalised), ("spawn", PhysAug), ("forkserver", unnormalised)],
)
def test_persistent_workers_follow_p_and_copies_keep_their_own(method, make):
    aug = make(p=0)
    dataset = Coins(aug, copy.deepcopy(aug), pickle.loads(pickle.dumps(aug)))
    assert follow_schedule(dataset, method) == [[0, 0, 0], [1, 0, 0], [0, 0, 0]]


@pytest.mark.skipif(not build_info()["operators"], reason="needs torch 2.10 or later")
def test_a_graph_that_is_compiled_in_a_worker_follows_too():
    assert follow_schedule(Coins(unnormalised(0), compiled=True)) == [[0], [1], [0]]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_another_process_has_its_own_p_which_its_workers_follow(method):
    aug, context = unnormalised(0), multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    process = context.Process(target=run_own_schedule, args=(aug, theirs))
    process.start()
    theirs.close()
    aug.p = 1
    ours.send("changed")
    assert ours.recv() == (0, [[0], [1], [0]])
    process.join()
    assert aug.p == 1
    assert list(DataLoader(Coins(aug), None, num_workers=1)) == [[1], [1]]


def test_a_worker_that_sets_p_keeps_it_to_itself():
    def start(aug, worker):
        if worker == 0:
            aug.p = 1

    aug = unnormalised(0)
    options = {"multiprocessing_context": "fork", "worker_init_fn": partial(start, aug)}
    assert list(DataLoader(Coins(aug), None, num_workers=2, **options)) == [[1], [0]]
    assert aug.p == 0


def test_thousands_of_transforms_need_no_file_and_share_no_value():
    before = len(os.listdir("/dev/fd"))
    transforms = [PhysAug(p=index % 2) for index in range(2000)]
    assert len(os.listdir("/dev/fd")) <= before
    [coins, _] = DataLoader(Coins(*transforms), None, num_workers=1)
    assert coins == [0, 1] * 1000
