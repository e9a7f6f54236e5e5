"""How well each of many linear explanations fits the pairs, when the noise has heavy tails and an unknown size.

This is variational Bayes for a regression with Student's t errors. Everything is in units of the whole slowdown.
"""

from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

_ROUNDS = 5
# A cause's size is expected near an equal share of the whole, and may be far from it, or negative.
_SIZE_SPREAD = 0.5
_SIZE_TAILS = 3.0
_PAIRS_IN_THE_GUESS = 2.0
# No explanation is exact, as every commit moves a benchmark a little. Less noise than this is not believed.
_LEAST_NOISE = 0.04


class NoiseShape(NamedTuple):
    tails: float  # degrees of freedom: the fewer, the less a wild pair counts
    guess: float  # at the noise of a pair, before there are any


class Evidence(NamedTuple):
    differences: Floats  # by pair
    probe: Integers  # by pair: which two commits it compared
    surprise: Floats  # by pair: how far it lies from anything plausible, which gives the first weights
    shape: NoiseShape


class Fits(NamedTuple):
    """Each array has a row for each explanation."""

    support: Floats  # the logarithm of the evidence for it
    sizes: Floats  # of its causes
    covariance: Floats  # of those
    noise: Floats  # the variance of a pair, without its tails


def fit(design: Floats, evidence: Evidence) -> Fits:
    """`design[explanation, probe, cause]` is the share of that cause which lies between the probe's commits."""
    explanations, probes, causes = design.shape
    values, probe, surprise, (tails, guess) = evidence
    by_probe = np.eye(probes)[probe]
    expected, across = 1 / max(causes, 1), design.transpose(0, 2, 1)
    noise = np.full((explanations, 1), guess**2 + np.median(surprise**2))
    weights = _weights(surprise**2 / noise, tails)
    pull = np.full((explanations, causes), _SIZE_SPREAD**-2)
    for _ in range(_ROUNDS):
        precision = (across * (weights / noise @ by_probe)[:, None]) @ design + pull[:, None] * np.eye(causes)
        covariance = np.linalg.inv(precision)
        drawn = across @ (weights * values / noise @ by_probe)[..., None] + (pull * expected)[..., None]
        sizes = covariance @ drawn
        doubt = (design @ covariance * design).sum(axis=2)
        misfit = (values - (design @ sizes)[:, probe, 0]) ** 2 + doubt[:, probe]
        squares = (_weights(misfit / noise, tails) * misfit).sum(axis=1, keepdims=True)
        noise = (squares + _PAIRS_IN_THE_GUESS * guess**2) / (len(values) + _PAIRS_IN_THE_GUESS)
        noise = np.maximum(noise, _LEAST_NOISE**2)
        weights = _weights(misfit / noise, tails)
        oddness = ((sizes[..., 0] - expected) ** 2 + covariance.diagonal(axis1=1, axis2=2)) / _SIZE_SPREAD**2
        pull = _weights(oddness, _SIZE_TAILS) / _SIZE_SPREAD**2
    of_pairs = (_log_density(misfit / noise, tails) - np.log(noise) / 2).sum(axis=1)
    of_noise = -_PAIRS_IN_THE_GUESS / 2 * (np.log(noise) + guess**2 / noise)[:, 0]
    of_sizes = (_log_density(oddness, _SIZE_TAILS) - log(_SIZE_SPREAD)).sum(axis=1)
    entropy = (np.linalg.slogdet(covariance)[1] + causes * (1 + log(2 * pi))) / 2
    return Fits(of_pairs + of_noise + of_sizes + entropy, sizes[..., 0], covariance, noise[:, 0])


def _weights(squares: Floats, tails: float) -> Floats:
    return (tails + 1) / (tails + squares)


def _log_density(squares: Floats, tails: float) -> Floats:
    constant = lgamma((tails + 1) / 2) - lgamma(tails / 2) - log(tails * pi) / 2
    return constant - (tails + 1) / 2 * np.log1p(squares / tails)
