"""Denoising of estimates by the co-occurrence of tags."""

import numpy as np

from jaxgraphgen.completion.methods.tag_cooccurrence import fit_tag_denoiser

RNG = np.random.default_rng(0)
# Four topics of ten tags each.
PROBABILITIES = RNG.uniform(size=(2000, 4)).astype(np.float32).repeat(10, axis=1)
TAGS = (RNG.random(PROBABILITIES.shape) < PROBABILITIES).astype(np.float32)


def test_denoiser_removes_independent_noise():
    estimates = PROBABILITIES + RNG.normal(0, 0.2, TAGS.shape).astype(np.float32)
    denoiser, held_out = fit_tag_denoiser(TAGS[:1500], estimates[:1500])
    assert (held_out - PROBABILITIES[:1500]).std() < 0.1
    assert (denoiser(estimates[1500:]) - PROBABILITIES[1500:]).std() < 0.1


def test_denoiser_is_skipped_without_noise_or_enough_rows():
    assert fit_tag_denoiser(TAGS, TAGS) is None
    assert fit_tag_denoiser(TAGS[:50], PROBABILITIES[:50]) is None
