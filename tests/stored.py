"""The questions whose answers are stored beside the pickles of release 0.1.0."""

import json

import numpy as np
import pandas as pd

import kdecore as kc
import oracle

FOLDER = oracle.DATA / "pickles-0.1.0"
FEATURES = pd.DataFrame(
    {
        "eruptions": oracle.FAITHFUL[:, 0],
        "waiting": oracle.FAITHFUL[:, 1],
        "shift": np.array(["early", "late", None], object)[np.arange(272) % 3],
        "time": np.datetime64("2024-03-20", "s")
        + (60 * oracle.FAITHFUL[:, 1].cumsum()).astype(int).astype("m8[s]"),
    }
)


class NotedKDE(kc.KDE):
    """A user's subclass, which `nested.pkl` names."""


def recorded():
    """For each stored name, the points that were asked about and the answers."""
    return json.loads((FOLDER / "answers.json").read_text())


def points(recipe):
    """Queries from their JSON form: numbers, or times as text with a zone or a unit."""
    if "zone" in recipe:
        return pd.to_datetime(recipe["x"], utc=True).tz_convert(recipe["zone"])
    if "columns" in recipe:
        return FEATURES[recipe["columns"]].iloc[::40]
    return np.array(recipe["x"], recipe.get("dtype", float))


def answers(thing, recipe):
    """What a user could read off the object, as arrays of numbers or as text."""
    x = points(recipe)
    if isinstance(thing, kc.Sketch):
        kde = kc.KDE(thing, recipe["bandwidth"])
        return {"n": thing.n, "repr": repr(thing), "pdf": kde.pdf(x)}
    if isinstance(thing, kc.Histogram):
        found = {"counts": thing.counts, "upper": thing.confidence_band().upper}
        return {**found, "repr": repr(thing), "pdf": thing.pdf(x), "cdf": thing.cdf(x)}
    if isinstance(thing, kc.KDE):
        found = {"n": thing.n, "effective_n": thing.effective_n, "matrix": thing.bandwidth_matrix}
        found["variance"] = thing.pointwise_variance(x)
        if recipe.get("has_rows"):
            found["loo_logpdf"] = thing.loo_logpdf()[:20]
        return {**found, "repr": repr(thing), "pdf": thing.pdf(x), "cdf": thing.cdf(x)}
    found = {"bandwidths": thing.bandwidths_, "classes": str(thing.classes_.tolist())}
    return {**found, "repr": repr(thing), "proba": thing.predict_proba(x)}
