"""The mixing matrix that a scenario's `homophily`, `density` and held degrees ask for."""

import numpy as np
from jaxtyping import Bool, Float
from scipy import sparse
lazy from scipy import optimize

from jaxgraphgen.errors import InputError
from jaxgraphgen.generation.group_scaling import allocate_edges
from jaxgraphgen.generation.groups import GroupMixing
from jaxgraphgen.generation.scenario_parsing import StructureControls
from jaxgraphgen.metrics.mixing import MixingMatrix

type PairMask = Bool[np.ndarray, "groups groups"]

# With held degrees, a pair without edges can gain some only up to this many pairs in all, which
# bounds the size of the integer program.
_MAX_DENSE_PAIR_COUNT = 2_500
# Such a pair starts from this fraction of the edges that random mixing would give it.
_EMPTY_PAIR_PRIOR = 0.01
_FITTING_STEP_COUNT = 200
# The integer program only rounds the fitted matrix, so a solution near the optimum serves as well.
_SOLVER_OPTIONS = {"mip_rel_gap": 0.2}


def apply_mixing_controls(
    groups: GroupMixing,
    baseline: MixingMatrix,
    explicit: MixingMatrix,
    capacity: MixingMatrix,
    controls: StructureControls,
    nearest: bool,
) -> tuple[MixingMatrix, list[str]]:
    """Set the pairs of groups that a scenario does not name, so that its controls hold overall.

    Args:
        groups: Provides the names and the direction.
        baseline: The mixing without a scenario.
        explicit: The edge counts of the named pairs; NaN elsewhere.
        capacity: The most edges that each pair can have.
        controls: The `structure` table.
        nearest: Clip an infeasible `homophily` or `density` to its range instead of raising.

    Returns:
        The requested mixing, and a sentence for each control that was clipped.

    Raises:
        InputError: A control is outside its feasible range, or degrees are held while the request
            changes a group's total degree.
    """
    is_free = np.isnan(explicit)
    mixing, notes = np.where(is_free, baseline, explicit), []
    fixed = np.where(is_free, 0, np.minimum(mixing, capacity))
    ceilings = np.where(is_free, capacity, fixed)

    def check_range(name: str, value: float, low: float, high: float, unit: float) -> int:
        """Return `value * unit` as a count of edges, which must be from `low` to `high`."""
        count = round(value * unit)
        if not low <= count <= high:
            notes.append(report_infeasible_control(name, value, low / unit, high / unit, nearest))
        return int(np.clip(count, low, high))

    def fill_pairs(region: PairMask, total: float) -> None:
        cells = region & is_free
        free_total = total - fixed[region].sum()
        mixing[cells] = allocate_edges(
            free_total, capacity[cells], baseline[cells], capacity[cells]
        )

    total = (fixed + baseline * is_free).sum()
    if controls.density is not None:
        total = check_range(
            "density", controls.density, fixed.sum(), ceilings.sum(), baseline.sum()
        )
    is_inside = np.eye(len(mixing), dtype=bool)
    if controls.homophily is None or not total:
        if controls.density is not None:
            fill_pairs(np.ones_like(is_inside), total)
    elif not controls.keep_degrees:
        low = max(fixed.trace(), total - ceilings[~is_inside].sum())
        high = min(ceilings.trace(), total - fixed[~is_inside].sum())
        inside_count = check_range("homophily", controls.homophily, low, high, total)
        fill_pairs(is_inside, inside_count)
        fill_pairs(~is_inside, total - inside_count)
    elif controls.density in (None, 1):
        program = _VolumeProgram(groups.directed, baseline, fixed, ceilings)
        total = baseline.sum()
        inside_count = check_range("homophily", controls.homophily, *program.find_range(), total)
        mixing = np.where(is_free, program.solve(inside_count), mixing)
    else:
        fill_pairs(np.ones_like(is_inside), total)
    if controls.keep_degrees:
        _check_volumes(groups, baseline, np.minimum(mixing, capacity))
    return mixing, notes


def report_infeasible_control(
    name: str, value: float, low: float, high: float, nearest: bool
) -> str:
    """Reject a control that is out of range, unless the nearest value is to be used.

    Args:
        name: Its key in the `structure` table.
        value: The requested value.
        low, high: Its feasible range.
        nearest: Whether to return instead of raising.

    Returns:
        A sentence for the report.

    Raises:
        InputError: `nearest` is false.
    """
    # The bounds are rounded inwards, so that each is accepted as printed.
    first, last = np.ceil(round(low * 1e3, 6)) / 1e3, np.floor(round(high * 1e3, 6)) / 1e3
    bounds = f"{first:.3f} to {last:.3f}" if first <= last else f"{low:.9g} to {high:.9g}"
    message = f"[structure] {name} is {value:g}, but can be only from {bounds}"
    if not nearest:
        raise InputError(f"{message}. --nearest uses the closest feasible request")
    return f"{message}, so the nearest value was used."


class _VolumeProgram:
    """The mixing matrices in which each group has its total degree (volume) in a baseline."""

    def __init__(
        self, directed: bool, baseline: MixingMatrix, floors: MixingMatrix, ceilings: MixingMatrix
    ) -> None:
        group_count, is_used = len(baseline), ceilings > 0
        if is_used.sum() > _MAX_DENSE_PAIR_COUNT:
            is_used &= (baseline + floors + np.eye(group_count)) > 0
        self._is_used, pairs = is_used, np.argwhere(is_used)
        self._is_inside = pairs[:, 0] == pairs[:, 1]
        # A directed graph has one row for each group's out-degree, and one for its in-degree.
        self._rows = pairs + np.array([0, group_count * directed])
        columns = np.repeat(np.arange(len(pairs)), 2)
        self._incidence = sparse.csr_array((np.ones(len(columns)), (self._rows.ravel(), columns)))
        self._counts = baseline[is_used]
        self._volumes = self._incidence @ self._counts
        self._bounds = np.column_stack([floors[is_used], ceilings[is_used]])

    def find_range(self) -> tuple[int, int]:
        """Return the least and the most edges that can lie inside groups."""
        constraint = optimize.LinearConstraint(self._incidence, self._volumes, self._volumes)
        low, high = (
            _solve_integer_program(sign * self._is_inside, [constraint], self._bounds, 1, {})
            for sign in (1.0, -1.0)
        )
        return round(low @ self._is_inside), round(high @ self._is_inside)

    def solve(self, inside_count: int) -> MixingMatrix:
        """Return the matrix nearest the baseline with about `inside_count` edges inside groups."""
        fitted, size = self._fit_proportionally(inside_count), len(self._counts)
        # The variables are the counts and then their absolute deviations from `fitted`.
        identity, zeros = sparse.eye_array(size), sparse.csr_array(self._incidence.shape)
        constraints = [
            optimize.LinearConstraint(
                sparse.hstack([self._incidence, zeros]), self._volumes, self._volumes
            ),
            # Parity can rule out the exact count.
            optimize.LinearConstraint(
                np.pad(self._is_inside, (0, size)), inside_count - 1, inside_count + 1
            ),
            optimize.LinearConstraint(sparse.hstack([identity, identity]), fitted),
            optimize.LinearConstraint(sparse.hstack([-identity, identity]), -fitted),
        ]
        costs = np.pad((fitted + 1) ** -0.5, (size, 0))
        bounds = np.vstack([self._bounds, np.tile([0, np.inf], (size, 1))])
        is_integer = np.arange(2 * size) < size
        solution = _solve_integer_program(costs, constraints, bounds, is_integer, _SOLVER_OPTIONS)
        mixing = np.zeros(self._is_used.shape)
        mixing[self._is_used] = solution[:size].round()
        return mixing

    def _fit_proportionally(self, inside_count: int) -> Float[np.ndarray, " pairs"]:
        """Scale the baseline by a factor for each group, and one for the diagonal."""
        total = self._counts.sum()
        counts = self._counts + _EMPTY_PAIR_PRIOR * self._volumes[self._rows].prod(axis=1) / total
        sides = self._is_inside.astype(int)
        for _ in range(_FITTING_STEP_COUNT):
            totals = np.bincount(sides, counts, 2).clip(1e-9)
            counts = counts * (np.array([total - inside_count, inside_count]) / totals)[sides]
            ratios = self._volumes / (self._incidence @ counts).clip(1e-9)
            counts = (counts * np.sqrt(ratios[self._rows].prod(axis=1))).clip(*self._bounds.T)
        return counts


def _solve_integer_program(
    costs: np.ndarray,
    constraints: list[optimize.LinearConstraint],
    bounds: Float[np.ndarray, "variables 2"],
    is_integer: np.ndarray | int,
    options: dict[str, float],
) -> Float[np.ndarray, " variables"]:
    result = optimize.milp(
        costs,
        constraints=constraints,
        bounds=optimize.Bounds(*bounds.T),
        integrality=is_integer,
        options=options,
    )
    if not result.success:
        raise InputError(
            'degrees = "keep" is impossible: these edge counts change a group\'s total degree'
        )
    return result.x


def _check_volumes(groups: GroupMixing, baseline: MixingMatrix, mixing: MixingMatrix) -> None:
    before, after = (
        np.stack([matrix.sum(axis=1), matrix.sum(axis=0)]) for matrix in (baseline, mixing)
    )
    kinds = ["out-degree", "in-degree"]
    if not groups.directed:
        before, after, kinds = before.sum(axis=0)[None], after.sum(axis=0)[None], ["degree"]
    for kind, group in np.argwhere(before != after)[:1]:
        raise InputError(
            f'degrees = "keep" is impossible: the request changes the total {kinds[kind]} of '
            f"{groups.names[group]} from {before[kind, group]:,.0f} to {after[kind, group]:,.0f}"
        )
