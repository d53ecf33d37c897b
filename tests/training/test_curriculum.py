import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from s2s_host._training.dataset import CurriculumSampler

SCORES = np.random.default_rng(0).integers(0, 101, 200)


def epoch(number, scores=SCORES, **options):
    sampler = CurriculumSampler(scores, 3, **options)
    sampler.set_epoch(number)
    assert len(list(sampler)) == len(sampler)
    return list(sampler)


def test_it_grows_from_the_best_to_all():
    epochs = [epoch(number) for number in range(5)]
    assert [len(set(one)) for one in epochs] == [50, 100, 150, 200, 200]
    for one in epochs[:3]:
        assert SCORES[one].min() >= np.delete(SCORES, one).max()
    assert set(epochs[0]) < set(epochs[1]) < set(epochs[2])


def test_the_order_depends_on_the_seed_and_the_epoch_alone():
    assert epoch(3) == epoch(3, torch.tensor(SCORES)) == epoch(3, SCORES.tolist())
    assert epoch(4) != epoch(3) != epoch(3, seed=1)


def test_ties_do_not_favour_the_first_windows():
    assert 70 < np.mean(epoch(0, [90] * 200)) < 130


def test_no_epoch_is_empty_and_no_ramp_means_all():
    assert epoch(0, [5, 9], start_share=0.01) == [1]
    assert len(CurriculumSampler(SCORES, 0)) == 200


def test_a_loader_follows_the_epoch():
    sampler = CurriculumSampler(SCORES, 3)
    loader = DataLoader(range(200), batch_size=10, sampler=sampler)
    for number in (0, 2):
        sampler.set_epoch(number)
        assert torch.cat(list(loader)).tolist() == epoch(number) and len(loader) == 5 * (number + 1)


@pytest.mark.parametrize(
    "change",
    [
        *({"scores": bad} for bad in ([], [1, np.nan], [[1, 2]], [{"score": 1}], 5)),
        *({"ramp_epochs": bad} for bad in (-1, 1.5)),
        *({"start_share": bad} for bad in (0, 25)),
        {"seed": -1},
    ],
)
def test_a_bad_argument_is_named(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        CurriculumSampler(**{"scores": SCORES, "ramp_epochs": 3} | change)
