"""The public names are documented, and their types say what the code accepts."""

import copy
import inspect
import pickle
import re
from typing import get_args

import numpy as np
import pytest

import kdecore as kc
from kdecore import classify, compat, core
from kdecore._api import types
from kdecore._kernels.catalogue import KernelName
from kdecore._sums.problem import Method

DATA = np.random.default_rng(0).uniform(0.1, 0.9, 60)
PAIRS = DATA.reshape(-1, 2)


def public_names():
    """Every public class and function, and the methods and properties that kdecore gives them."""
    for module in (kc, core, classify, compat):
        for name in module.__all__:
            thing = getattr(module, name)
            if callable(thing):
                yield name, thing
            for base in getattr(thing, "__mro__", ())[::-1]:
                for key, member in vars(base).items() if "kdecore" in base.__module__ else ():
                    member = getattr(member, "__func__", member)
                    public = key[0] != "_" or key == "__call__"
                    if public and (inspect.isfunction(member) or isinstance(member, property)):
                        yield f"{name}.{key}", member


PUBLIC = dict(public_names())
CALLABLES = [name for name in PUBLIC if callable(PUBLIC[name]) and not name.endswith("Warning")]


def section(thing, title):
    """The entries of a numpydoc section, from each name to its description."""
    found = re.search(rf"(?ms)^{title}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(thing))
    entries = re.findall(r"(?m)^(\S.*)((?:\n    .*)+)", found[1] if found else "")
    return {name.lstrip("*"): text for names, text in entries for name in names.split(", ")}


def parameters(thing):
    given = inspect.signature(thing).parameters
    return {name: p for name, p in given.items() if name != "self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_starts_with_a_sentence(name):
    assert PUBLIC[name].__doc__.splitlines()[0].endswith(".")


@pytest.mark.parametrize("name", CALLABLES)
def test_exactly_the_parameters_are_documented(name):
    thing = PUBLIC[name]
    documented = section(thing, "Parameters") or section(thing, "Attributes")
    assert set(documented) == set(parameters(thing))
    for parameter, text in documented.items():
        if other := re.match(r"\s*As for `([\w.]+)`", text):
            target = PUBLIC.get(f"{name.split('.')[0]}.{other[1]}") or PUBLIC[other[1]]
            assert parameter in section(target, "Parameters")


@pytest.mark.parametrize("name", [name for name in CALLABLES if not inspect.isclass(PUBLIC[name])])
def test_what_is_returned_is_documented(name):
    returns_nothing = inspect.signature(PUBLIC[name]).return_annotation in (None, "None")
    assert bool(section(PUBLIC[name], "Returns")) != returns_nothing


@pytest.mark.parametrize("name", CALLABLES)
def test_only_style_takes_any_keyword(name):
    open_ended = {key for key, p in parameters(PUBLIC[name]).items() if p.kind is p.VAR_KEYWORD}
    assert open_ended <= {"style"}


def annotation(function, name):
    """`get_type_hints` would need Matplotlib's `Axes`, which is imported for checkers alone."""
    hint = function.__annotations__[name]
    return eval(hint, function.__globals__) if isinstance(hint, str) else hint


def choices(call):
    """The names that a call accepts, as its refusal of another lists them."""
    with pytest.raises(ValueError, match="Use one of") as refusal:
        call("unknown")
    return set(str(refusal.value).split("Use one of: ")[1].rstrip(".").split(", "))


# The literal, and a call for each way in which the code reads such a name.
LITERALS = {
    "rule": (types.Rule, lambda v: kc.KDE(DATA, v), lambda v: kc.KDE(PAIRS, v)),
    "criterion": (types.Criterion, lambda v: kc.bandwidth_curve(DATA, v)),
    "matrix": (types.MatrixRule, lambda v: kc.KDE(PAIRS, bandwidth_matrix=v)),
    "bins": (types.BinRule, lambda v: kc.Histogram(DATA, v)),
    "kernel": (KernelName, kc.Kernel),
    "method": (Method, lambda v: kc.KDE(DATA, method=v)),
    "transform": (types.Transform, lambda v: kc.KDE(DATA, transform=v)),
    "nan_policy": (types.NanPolicy, lambda v: kc.KDE(DATA, nan_policy=v)),
    "bias": (types.Bias, lambda v: kc.KDE(DATA).confidence_band(bias=v)),
    "band": (
        annotation(kc.KDE.confidence_band, "method"),
        lambda v: kc.KDE(DATA).confidence_band(method=v),
    ),
    "kind": (
        types.PlotKind,
        lambda v: kc.KDE(DATA).plot(kind=v),
        lambda v: kc.KDE(PAIRS).plot(kind=v),
    ),
    "groups": (annotation(kc.Densities.plot, "kind"), lambda v: kc.densities(PAIRS).plot(kind=v)),
    "binning": (annotation(core.bin_counts, "method"), lambda v: core.bin_counts(DATA, 0, 1, 3, v)),
    "convolve": (annotation(core.convolve, "method"), lambda v: core.convolve(DATA, DATA, v)),
}


@pytest.mark.parametrize("option", LITERALS)
def test_a_literal_lists_exactly_the_accepted_names(option):
    literal, *calls = LITERALS[option]
    assert set(get_args(literal)) == set().union(*map(choices, calls))


@pytest.mark.parametrize("estimate", [kc.KDE, kc.Histogram])
@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, kc.Band._replace, lambda band: pickle.loads(pickle.dumps(band))]
)
def test_a_band_keeps_its_attributes(estimate, duplicate):
    band = estimate(DATA).confidence_band(level=0.9)
    again = duplicate(band)
    assert len(again) == 4 and np.array_equal(again, band)
    assert np.array_equal(again.standard_error, band.standard_error)
    assert (again.level, again.covers, repr(again)) == (0.9, band.covers, repr(band))


def test_replace_changes_only_what_it_names():
    band = kc.Band(DATA, DATA, DATA, DATA, level=0.9, covers="the truth")
    changed = band._replace(upper=2 * DATA, level=0.99)
    assert np.array_equal(changed, [DATA, DATA, DATA, 2 * DATA])
    assert (changed.level, changed.covers, band.level) == (0.99, "the truth", 0.9)


def test_a_band_can_be_made_of_four_curves_alone():
    for band in kc.Band(DATA, DATA, DATA, DATA), kc.Band._make([DATA] * 4):
        assert np.isnan(band.level) and np.isnan(band.standard_error)
        assert repr(band).startswith("Band(x=")
