"""The 2-D plug-ins beside those of R's ks, by exact ISE on correlated normal mixtures."""

from collections.abc import Callable

import numpy as np
from scipy.stats import multivariate_normal

import kdecore as kc
from harness import rlang, samples
from harness.model import Array, Findings, Study, Unavailable
from harness.targets import judge

Component = tuple[float, Array, Array]  # Weight, mean and covariance.
SIZES = (200, 1000)
SAMPLES = 20
LIMIT = 1.1


def component(weight: float, mean: tuple[float, float], sd: float, rho: float) -> Component:
    return weight, np.array(mean), sd**2 * np.array([[1, rho], [rho, 1]])


MIXTURES = {
    "correlated": [component(1, (0, 0), 1, 0.7)],
    "parallel": [component(0.5, (-1, 1), 2 / 3, 0.6), component(0.5, (1, -1), 2 / 3, 0.6)],
    "crossed": [component(0.5, (-1, 0), 0.7, 0.7), component(0.5, (1, 0), 0.7, -0.7)],
    "peaked": [component(2 / 3, (0, 0), 1, 0.5), component(1 / 3, (0, 0), 1 / 3, -0.5)],
    "trimodal": [
        component(0.4, (-1.5, -1), 0.6, 0.7),
        component(0.4, (1.5, 1), 0.6, 0.7),
        component(0.2, (0, 0), 0.35, -0.4),
    ],
}
# Each of ks's selectors, and our kernel covariance of the same form.
RIVALS: dict[str, Callable[[Array], Array]] = {
    "Hpi.diag": lambda data: np.diag(kc.select_bandwidth(data) ** 2),
    "Hpi": lambda data: kc.KDE(data, bandwidth_matrix="plugin").bandwidth_matrix,
}


def draw(mixture: list[Component], rows: int, random: np.random.Generator) -> Array:
    counts = random.multinomial(rows, [weight for weight, _, _ in mixture])
    parts = zip(mixture, counts, strict=True)
    return np.vstack([random.multivariate_normal(mean, cov, n) for (_, mean, cov), n in parts])


def ise(mixture: list[Component], data: Array, matrix: Array) -> float:
    """Integrate the squared error: two normals' product integrates to a normal density."""

    def overlap(offsets: Array, covariance: Array) -> float:
        return float(np.mean(multivariate_normal(cov=covariance).pdf(offsets)))

    cross = sum(w * overlap(data - mean, matrix + cov) for w, mean, cov in mixture)
    truth = sum(v * w * overlap(a - b, s + t) for v, a, s in mixture for w, b, t in mixture)
    return overlap(data[:, None] - data, 2 * matrix) - 2 * cross + truth


def mean_ise(mixture: list[Component], draws: list[Array], matrices: Array) -> float:
    return float(np.mean([ise(mixture, *pair) for pair in zip(draws, matrices, strict=True)]))


def ks_ise(function: str, mixture: list[Component], draws: list[Array]) -> float | None:
    code = f"lapply(seq(1, ncol(x), 2), function(j) {function}(x[, j + 0:1]))"
    try:
        matrices = rlang.evaluate(code, np.hstack(draws), "ks").result
    except Unavailable:
        return None
    return mean_ise(mixture, draws, matrices.reshape(-1, 2, 2))


def run(smoke: bool) -> Findings:
    table, verdicts = [], []
    for function, select in RIVALS.items():
        for name in list(MIXTURES)[: 1 if smoke else None]:
            for rows in SIZES[:1] if smoke else SIZES:
                mixture, seeds = MIXTURES[name], range(2 if smoke else SAMPLES)
                draws = [draw(mixture, rows, samples.rng(seed)) for seed in seeds]
                ours = mean_ise(mixture, draws, np.array([select(data) for data in draws]))
                theirs = ks_ise(function, mixture, draws)
                row = {"mixture": name, "n": rows, "form of": function}
                table.append({**row, "our ISE": ours, "ks's ISE": theirs})
                target = f"{name}, n = {rows:,}: ISE at most {LIMIT}x that of {function}"
                verdicts.append(judge(target, ours / theirs if theirs else None, high=LIMIT))
    return Findings(table, verdicts)


JOBS = [Study("plugin-2d", "mean ISE of the 2-D plug-ins beside Hpi.diag and Hpi of R's ks", run)]
