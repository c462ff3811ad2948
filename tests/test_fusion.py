import itertools

import jax
import numpy as np

import lexjax
from lexjax.fusion import vote_share


def test_every_ballot_of_four_members():
    ballots = list(itertools.product([1, 0, -1], repeat=4))
    expected = [-1 if set(b) == {-1} else int(b.count(1) > b.count(0)) for b in ballots]
    votes = np.array(ballots).T
    assert jax.jit(lexjax.majority_vote)(votes).tolist() == expected
    share = np.asarray(vote_share(votes))
    assert np.where(np.isnan(share), -1, share > 0.5).tolist() == expected
