"""How often the default 95% band holds the whole true curve over the central 95% of the mass."""

import numpy as np

import kdecore as kc
from harness import samples
from harness.model import Findings, Study
from harness.targets import judge
from studies._mixtures import MARRON_WAND, Mixture

DENSITIES = ("normal", "bimodal", "skewed")
SIZES = (500, 5000, 100_000)
SAMPLES = 400  # The standard error of a 95% coverage is then 1.1 points.
POINTS = 128


def simulate(mixture: Mixture, rows: int, count: int) -> dict[str, float]:
    points = np.linspace(mixture.quantile(0.025), mixture.quantile(0.975), POINTS)
    truth = mixture.pdf(points)
    covered, widths = [], []
    for seed in range(count):
        random = samples.rng(seed)
        band = kc.KDE(mixture.sample(rows, random)).confidence_band(points, rng=random)
        covered.append(np.all((band.lower <= truth) & (truth <= band.upper)))
        widths.append(np.mean(band.upper - band.lower))
    share = float(np.mean(covered))
    return {
        "coverage": share,
        "standard error": float(np.sqrt(share * (1 - share) / count)),
        "mean width": float(np.mean(widths)),
    }


def run(smoke: bool) -> Findings:
    table, verdicts = [], []
    for name in DENSITIES:
        for rows in SIZES[:1] if smoke else SIZES:
            found = simulate(MARRON_WAND[name], rows, 2 if smoke else SAMPLES)
            table.append({"density": name, "n": rows, **found})
            target = f"{name}, n = {rows:,}: coverage from 0.92 to 0.98"
            verdicts.append(judge(target, found["coverage"], 0.92, 0.98))
    return Findings(table, verdicts)


JOBS = [Study("coverage", "coverage of the true curve by the default 95% band", run)]
