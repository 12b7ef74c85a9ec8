"""The bandwidths, estimates and grids of many groups.

Compiled loops take all the groups that they can. Any other is fitted as `KDE` would fit it.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from kdecore._api.fitting import fit_dataset, with_fixed_bandwidth
from kdecore._api.options import Options
from kdecore._data.domain import WHOLE_LINE
from kdecore._data.groups import Groups, Packed, naming_group
from kdecore._density.estimates import make_estimate
from kdecore._density.features import kernel_margin
from kdecore._density.kernel_density import KernelEstimate
from kdecore._input.checks import check_bandwidth, is_sequence
from kdecore._kernels.catalogue import constants_of
from kdecore._kernels.tolerance import MIN_TOL
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.automatic import automatic_for_groups
from kdecore._stats.bandwidth.column import MIN_SIZE
from kdecore._stats.bandwidth.problem import Selection
from kdecore._stats.bandwidth.rules import is_rule, rule_name, rule_names
from kdecore._stats.distribution.grid import natural_range
from kdecore._sums.chain import chained_means

BORROWED, COMMON = "the median of the other groups'", "the median of the groups'"


class GroupFits:
    """`h` has a bandwidth for each group, and `warning` speaks for the rules that gave them."""

    def __init__(self, groups: Groups, bandwidth: Any, options: Options, common: bool) -> None:
        self.groups, self._bandwidth, self._options = groups, bandwidth, options
        self._estimates: dict[int, tuple[KernelEstimate, str]] = {}
        self._reasons: dict[int, str] = {}  # of the bandwidths that are not the group's own
        self.warning = Selection([], "")
        if isinstance(bandwidth, str):
            self.h = self._choose(common)
        else:
            self.h = self._given() * options.adjust
            check_bandwidth(self.h.min()), check_bandwidth(self.h.max())
            if common and self.h.min() < self.h.max():
                raise ValueError("common_bandwidth needs a rule or one number as the bandwidth.")
            reason = Selection([1.0], "given").times(options.adjust).reason
            self._reasons = dict.fromkeys(range(len(self.h)), reason)

    def _given(self) -> Floats:
        keys, given = self.groups.keys, self._bandwidth

        def read(h: Any) -> float:
            return check_bandwidth(self.groups.axis.length(h, "bandwidth"))

        if not is_sequence(given):
            return np.full(len(keys), read(given))
        if not hasattr(given, "items") and len(given) != len(keys):
            raise ValueError(
                f"bandwidth has {len(given):,} entries for {len(keys):,} groups. "
                "Pass one, or one for each group."
            )
        by_key: Mapping[Any, Any] = dict(
            given.items() if hasattr(given, "items") else zip(keys, given, strict=True)
        )
        h = np.empty(len(keys))
        for i, key in enumerate(keys):
            with naming_group(key):
                h[i] = read(by_key.get(key))
        return h

    def _choose(self, common: bool) -> Floats:
        groups, options, rule = self.groups, self._options, self._bandwidth
        if not is_rule(rule, "adaptive"):
            rule_name(rule, rule_names(1))  # an unknown one is no group's fault
        elif common:
            raise ValueError('common_bandwidth has no meaning under "adaptive". Use "auto".')
        h, irregular = np.full(len(groups.keys), np.nan), []
        (kernel, method, *_), packed = options.settings, groups.packed
        if packed and is_rule(rule, "auto") and options.resolution is None and method != "direct":
            h = automatic_for_groups(packed, groups.domains[0], kernel, options.runner)
            h *= options.adjust
        todo = np.isnan(h) if packed is None else np.isnan(h) & np.less(*self._extents(packed))
        with options.runner.bar(int(todo.sum())) as report:
            for i in np.flatnonzero(todo).tolist():
                if (selection := self._fit(i)) is not None:
                    h[i] = self._estimates[i][0].h[0]
                    irregular += [(groups.keys[i], selection.reason)] * selection.irregular
                report(1)
        if irregular:
            (key, reason), others = irregular[0], len(irregular) - 1
            more = f", and {others:,} more groups needed such a change" if others else ""
            self.warning = Selection([], f"{reason} in the group {key!r}{more}", irregular=True)

        return self._shared_out(h, common)

    def _shared_out(self, h: Floats, common: bool) -> Floats:
        """The median goes to groups with no bandwidth, or to all. It stays within one transform."""
        transforms = np.array([domain.transform or "" for domain in self.groups.domains])
        if common and len(set(transforms)) > 1:
            raise ValueError("common_bandwidth needs one transform for all groups, or none.")
        takes, reason = np.isnan(h) | common, COMMON if common else BORROWED
        for transform in np.unique(transforms[takes]):
            takers = np.flatnonzero(takes & (transforms == transform))
            lenders = np.flatnonzero(~np.isnan(h) & (transforms == transform))
            if not len(lenders):
                raise ValueError(
                    f"The group {self.groups.keys[takers[0]]!r} has no spread, and no group on its "
                    "scale has a bandwidth to lend. Pass a number as the bandwidth."
                )
            lent = h[lenders]
            if is_rule(self._bandwidth, "adaptive"):  # whose windows are far wider than kernels
                fixed = (with_fixed_bandwidth(self._estimates[i][0]) for i in lenders.tolist())
                lent = np.array([estimate.h[0] for estimate in fixed]) * self._options.adjust
            h[takers] = np.median(lent)
            self._reasons |= dict.fromkeys(takers.tolist(), reason)
        if common:
            self._estimates = {}
        return h

    def _fit(self, i: int) -> Selection | None:
        """Apply the rule to one group, and keep its estimate. None if it has no spread."""
        with naming_group(self.groups.keys[i]):
            data = self.groups.dataset(i, prebin=True)
            if not data.statistics.range or data.n_eff < MIN_SIZE:
                return None
            domains = self.groups.domains[i : i + 1]
            estimate, selection = fit_dataset(data, domains, self._bandwidth, self._options)
        self._estimates[i] = estimate, selection.reason
        return selection

    def estimate(self, i: int) -> tuple[KernelEstimate, str]:
        """With the reason for its bandwidth. It is made when it is first needed."""
        if i not in self._estimates and i not in self._reasons:
            self._fit(i)
        if i not in self._estimates:
            groups, h = self.groups, [self.h.item(i)]
            with naming_group(groups.keys[i]):
                data, domains = groups.dataset(i, prebin=False), groups.domains[i : i + 1]
                estimate = make_estimate(data, domains, self._options.settings, h)
            self._estimates[i] = estimate, self._reasons[i]
        return self._estimates[i]

    @staticmethod
    def _extents(packed: Packed) -> tuple[Floats, Floats]:
        values, firsts = packed.values, packed.starts[:-1]
        return np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)

    @cached_property
    def _plain_sums(self) -> Packed | None:
        """The rows, if each estimate is a sum over them that needs no images and no transform."""
        _, method, tol, _ = self._options.settings
        is_plain = method == "auto" and tol >= MIN_TOL and not is_rule(self._bandwidth, "adaptive")
        return self.groups.packed if is_plain and self.groups.domains[0] == WHOLE_LINE else None

    def natural_ranges(self) -> tuple[Floats, Floats]:
        """The low and the high end of each group's default grid."""
        if (packed := self._plain_sums) is None:
            ends = [natural_range(self.estimate(i)[0]) for i in range(len(self.h))]
            lows, highs = np.array(ends).T
            return lows, highs
        kernel, (lows, highs) = self._options.settings.kernel, self._extents(packed)
        margins = kernel_margin(constants_of(kernel).function, kernel.order) * self.h
        return lows - margins, highs + margins

    def pdf(self, x: Floats) -> Floats:
        """Each group's density at its row of x."""
        (kernel, _, tol, _), runner = self._options.settings, self._options.runner
        out: Floats
        if (packed := self._plain_sums) is None:
            out, is_done = np.empty(x.shape), np.zeros(len(x), bool)
        else:
            function = constants_of(kernel).function
            out, is_done = chained_means(packed, function, self.h, tol, x, runner)
        for i in np.flatnonzero(~is_done).tolist():
            estimate, _ = self.estimate(i)
            with naming_group(self.groups.keys[i]):
                out[i] = estimate.pdf(x[i : i + 1])
        return out
