"""No slow corner: each form of input, each compact kernel, ten times the data, and the import."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.integrate import quad

import kdecore as kc
from harness import peers, samples
from harness.exact import KERNELS, ExactSum
from harness.model import OURS, Array, Case, Contender, Timed, Trial
from harness.peers import GRID_SIZE
from harness.targets import error_within, faster, memory_within, time_within

ROWS = 4 * 10**6
INTEGER_SD = 1000

# Each turns standard normal data into the form.
FORMS: dict[str, Callable[[Array], Any]] = {
    "float64": lambda x: x,
    "float32": lambda x: x.astype(np.float32),
    "integers": lambda x: np.rint(INTEGER_SD * x).astype(np.int64),
    "strided": lambda x: np.repeat(x, 2)[::2],
    "sorted": np.sort,
    "rounded": lambda x: x.round(1),
    "weighted": lambda x: x,
    "pandas": pd.Series,
    "polars": pl.Series,
    "lognormal": lambda x: np.exp(2 * x),
    "cauchy": lambda x: x / samples.normal(len(x), seed=1),
}
KDEPY_NAMES = {"uniform": "box", "triangular": "tri", "epanechnikov": "epa"}
SCALING: dict[str, tuple[int, int, Callable[[Array], Any]]] = {  # Dimensions, rows and the job.
    "density": (1, 10**7, lambda x: kc.density(x, size=GRID_SIZE)),
    "pdf": (1, 10**7, lambda x: kc.KDE(x).pdf(x)),
    "density-2d": (2, 10**6, lambda x: kc.density(x, size=256)),
    "pdf-2d": (2, 10**6, lambda x: kc.KDE(x).pdf(x)),
}
TIME_IMPORT = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"


def form(name: str, rows: int) -> Trial:
    data = FORMS[name](samples.normal(rows))
    h = samples.bandwidth(rows) * (INTEGER_SD if name == "integers" else 1)
    weights = samples.rng(1).exponential(size=rows) if name == "weighted" else None
    contenders = [
        Contender(OURS, lambda: kc.density(data, h, size=GRID_SIZE, weights=weights)),
        Contender("KDEpy", lambda: peers.kdepy_grid(np.asarray(data), h, weights=weights)),
    ]
    exact = ExactSum(data, h, weights=weights)
    return Trial(contenders, [faster(3, "KDEpy"), error_within()], exact.grid_error)


def fine_on_integers(rows: int) -> Trial:
    x, h = np.rint(INTEGER_SD * samples.normal(rows)).astype(np.int32), 0.05
    contenders = [
        Contender(OURS, lambda: kc.density(x, h, size=GRID_SIZE)),
        Contender("KDEpy", lambda: peers.kdepy_grid(x, h)),
    ]
    return Trial(contenders, [faster(5, "KDEpy"), error_within()], ExactSum(x, h).grid_error)


def kernel(name: str, rows: int) -> Trial:
    x, h = samples.normal(rows), 2.5 * samples.bandwidth(rows)
    # KDEpy has no raised cosine, so it runs its cosine. Its bandwidth is the kernel's sd.
    twin = name.removeprefix("raised_")
    sd = h * np.sqrt(2 * quad(lambda u: u**2 * KERNELS[twin](np.array(u)), 0, 1)[0])
    contenders = [
        Contender(
            OURS,
            lambda: kc.density(x, h, size=GRID_SIZE, kernel=name),
            ExactSum(x, h, name).grid_error,
        ),
        Contender(
            "KDEpy",
            lambda: peers.kdepy_grid(x, sd, kernel=KDEPY_NAMES.get(twin, twin)),
            ExactSum(x, h, twin).grid_error,
        ),
    ]
    return Trial(contenders, [faster(4, "KDEpy"), error_within()])


def scaling(dimensions: int, job: Callable[[Array], Any], rows: int) -> Trial:
    data = samples.normal(rows) if dimensions == 1 else samples.clusters(rows, dimensions)
    tenth = f"{OURS} on a tenth"
    contenders = [
        Contender(OURS, partial(job, data)),
        Contender(tenth, partial(job, data[: rows // 10])),
    ]
    return Trial(contenders, [time_within(12, tenth), memory_within(12, tenth)])


def time_import(name: str) -> Timed:
    # -P keeps a source folder in the working directory from shadowing the installed package.
    command = [sys.executable, "-P", "-c", TIME_IMPORT.format(name)]
    return Timed(None, min(float(subprocess.check_output(command)) for _ in range(5)))


def importing(rows: int) -> Trial:
    contenders = [Contender(name, partial(time_import, name)) for name in (OURS, "numpy")]
    return Trial(contenders, [time_within(2, "numpy")])


JOBS = [
    *(Case(name, f"1,024 points from {name} data", ROWS, partial(form, name)) for name in FORMS),
    *(
        Case(f"kernel-{name}", f"1,024 points, {name} kernel", ROWS, partial(kernel, name))
        for name in KERNELS
        if name != "gaussian"
    ),
    *(
        Case(f"scaling-{name}", "ten times the data, h selected", n, partial(scaling, d, job))
        for name, (d, n, job) in SCALING.items()
    ),
    Case("integers-fine", "int32 data, with h a twentieth of their step", ROWS, fine_on_integers),
    Case("import", "import kdecore, NumPy included", 0, importing),
]
