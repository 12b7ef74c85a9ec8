"""Estimate the density of Old Faithful's waiting times, and save a picture."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot

import kdecore as kc

DATA = Path(__file__).parent.parent / "tests" / "data" / "faithful.csv"
waiting = np.genfromtxt(DATA, delimiter=",", names=True)[["waiting"]]

kde = kc.KDE(waiting)
print(kde)
print("modes:", kde.modes().round(1))
print("chance of waiting over 90 minutes:", kde.sf(90).round(3))

figure, ax = pyplot.subplots(figsize=(7, 3), layout="constrained")
kde.plot(ax, band=True, rug=True)
ax.set(xlabel="minutes between eruptions", title="Old Faithful, with a 95% band")
figure.savefig("old_faithful.png")
print("saved old_faithful.png")
