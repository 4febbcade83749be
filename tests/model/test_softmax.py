import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from sweetbay.model.head import softmax_fit
from sweetbay.model.head.newton import GaussianPrior
from sweetbay.model.tuning.fold_scores import FoldScores


@pytest.mark.parametrize("floor", [-np.inf, 0])
def test_newton_finds_what_scipy_finds(floor):
    rng = np.random.default_rng(0)
    candidates = np.argsort(rng.random((3000, 4)) - np.arange(4) / 9).astype(np.int32)
    scores = rng.normal(size=(3000, 4, 5)).astype(np.float32)
    scores[:, 0] += [1, 0.5, 0, -0.5, 2]
    scores -= scores[:, :1].copy()
    copies, shares = rng.integers(1, 3, 3000).astype(float), np.log([0.1, 0.2, 0.3, 0.4])
    prior = GaussianPrior(np.full(9, 0.1), np.eye(9) * 2, np.array([floor] * 5 + [-np.inf] * 4))

    def loss(theta):
        logits = scores @ theta[:5] + (shares + theta[5:])[candidates]
        return copies @ (logsumexp(logits, axis=1) - logits[:, 0]) + ((theta - 0.1) ** 2).sum()

    held_out = FoldScores(scores, candidates, np.ones(4), copies, copies, copies > 0, copies > 0, *[copies] * 5)
    expected = minimize(loss, np.zeros(9), bounds=[(low, None) for low in prior.floor], tol=1e-12).x
    np.testing.assert_allclose(softmax_fit.fit(held_out, shares, prior, np.zeros(9), cold=True), expected, atol=5e-3)
