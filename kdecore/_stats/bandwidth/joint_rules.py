"""The rules for several columns by name, with what happens on rounded data and in many axes."""

from typing import Any

import numpy as np

from kdecore._data.whitened import whiten
from kdecore._native.arrays import Floats
from kdecore._stats.bandwidth.column import FLOOR_STEPS, Selection
from kdecore._stats.bandwidth.joint import (
    Table,
    joint_plugin,
    likelihood_cv,
    normal_matrix,
    plugin_matrix,
    unbiased_cv,
)
from kdecore._stats.bandwidth.rule_of_thumb import normal_reference
from kdecore._stats.bandwidth.rules import THUMB_RULES, rule_name

LATTICE_AXES = 3  # the most for which the plug-in's cost is linear in the rows
MAX_PLUGIN_AXES = 6  # its sums number about d**3 / 6
MAX_SEARCH_AXES = 32
PLUGINS = ("plugin", "dpi", "sj", "sj-dpi")
JOINT_RULES = ("auto", *THUMB_RULES, *PLUGINS, "ucv", "lcv")
MATRIX_RULES = ("auto", "normal_reference", *PLUGINS)
_SEARCHES = {"plugin": joint_plugin, "ucv": unbiased_cv, "lcv": likelihood_cv}


def _resolve(table: Table, rule: Any, choices: tuple[str, ...]) -> tuple[str, str]:
    """The rule that does the work, and how to describe it."""
    rule = rule_name(rule, choices)
    if rule == "auto" and table.d > LATTICE_AXES:
        return "normal_reference", f"normal_reference, as {table.d} columns are too many to plug in"
    rule = "plugin" if rule in ("auto", *PLUGINS) else rule
    most = MAX_PLUGIN_AXES if rule == "plugin" else MAX_SEARCH_AXES
    if rule in _SEARCHES and table.d > most:
        raise ValueError(
            f'Rule {rule!r} takes at most {most} columns, not {table.d}. Use "normal_reference".'
        )
    return rule, rule


def _floored(table: Table, h: Floats) -> tuple[Floats, str]:
    """Gaussian bandwidths raised to the floors, and a note on where they were."""
    notes = [
        f"raised to {FLOOR_STEPS} x the rounding step of {column.step:g} in {column.label}"
        if column.step
        else f"with no interior minimum in {column.label}"
        for column, width, floor in zip(table.columns, h, table.floors, strict=True)
        if width <= floor
    ]
    unrounded = np.array([not column.step for column in table.columns])
    h = np.where((h <= table.floors) & unrounded, table.reference, np.maximum(h, table.floors))
    return h, "".join(f", {note}" for note in notes)


def choose_jointly(table: Table, name: Any) -> Selection:
    rule, reason = _resolve(table, name, JOINT_RULES)
    automatic = name.lower() == "auto"
    if rule in THUMB_RULES:
        shares = [THUMB_RULES[rule](c) / normal_reference(c) for c in table.columns]
        h = table.reference * np.array(shares)
    else:
        h = _SEARCHES[rule](table)
    note = ""
    if automatic or rule not in THUMB_RULES:
        h, note = _floored(table, h)
    flat = np.array([column.flat * column.unit for column in table.columns])
    h = np.minimum(h * table.units, flat) * table.to_kernel
    return Selection(h.tolist(), reason + note, bool(note) and not automatic)


def choose_matrix(table: Table, name: Any) -> Selection:
    rule, reason = _resolve(table, name, MATRIX_RULES)
    automatic, units = name.lower() == "auto", np.outer(table.units, table.units)
    table.require_independent()
    if rule == "normal_reference":
        matrix = normal_matrix(table)
    else:
        sphered = whiten(table.data, table.covariance * units, table.reference)
        matrix = plugin_matrix(table, sphered)
    note = ""
    if automatic or rule == "plugin":
        h, note = _floored(table, np.sqrt(np.diag(matrix)))
        np.fill_diagonal(matrix, h * h)
    matrix *= units
    h = np.sqrt(np.diag(matrix)).tolist()
    return Selection(h, reason + note, bool(note) and not automatic, matrix)
