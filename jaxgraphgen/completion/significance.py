"""The test that decides whether one method is better than another on held-out nodes."""

import numpy as np
from jaxtyping import Float

type Losses = Float[np.ndarray, " rows"]

# A one-sided level of about 7%. Lower admits more noise, and higher rejects more weak signals.
_MIN_T_STATISTIC = 1.5
# On a large sample even a negligible difference is significant, so its size is checked too.
_MIN_RELATIVE_IMPROVEMENT = 1e-3


def is_significant_improvement(baseline_losses: Losses, losses: Losses) -> bool:
    """Applies a one-sided paired t-test.

    Args:
        baseline_losses: The baseline's loss on each held-out row.
        losses: The other method's loss on the same rows.

    Returns:
        Whether `losses` are lower, significantly and by a non-negligible fraction.
    """
    gains = baseline_losses - losses
    if len(gains) < 2 or gains.sum() <= _MIN_RELATIVE_IMPROVEMENT * baseline_losses.sum():
        return False
    return bool(gains.mean() * np.sqrt(len(gains) - 1) > _MIN_T_STATISTIC * gains.std())
