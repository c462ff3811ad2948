import numpy as np

from lexjax.training import Role, run_keys
from lexjax.training.runs import inner_runs, with_validation
from tests.helpers import fold_runs, take

LABELS, CONFOUNDER = np.arange(100) < 30, np.arange(100) % 7 < 2
RUN = take(fold_runs(LABELS, 5, CONFOUNDER), 0)


def test_a_key_depends_only_on_the_numbers_that_name_its_run():
    keys = run_keys([0, 0, 1, 1], [0, 1, 0, 1])
    assert len(np.unique(keys, axis=0)) == 4
    np.testing.assert_array_equal(run_keys([1], [0])[0], keys[2])


def test_inner_folds_hold_out_each_training_subject_once_and_are_stratified():
    role = np.asarray(inner_runs(RUN, 5).role)
    assert (role[:, ~RUN.trains] == Role.UNUSED).all()
    assert ((role == Role.SCORE).sum(axis=0) == RUN.trains).all()
    per_cell = [np.bincount(2 * LABELS + CONFOUNDER, row == Role.SCORE) for row in role]
    assert np.ptp(per_cell, axis=0).max() <= 1


def test_validation_subjects_come_from_every_cell_of_the_training_ones():
    validates = np.asarray(with_validation(RUN).role == Role.VALIDATE)
    assert not (validates & ~RUN.trains).any()
    assert np.bincount(2 * LABELS + CONFOUNDER, validates).tolist() == [4, 2, 2, 1]


def test_validation_never_takes_the_only_subject_of_a_cell():
    run = take(fold_runs([0, 1, 0, 0, 0], 5), 0)
    assert with_validation(run).role[1] == Role.TRAIN
