"""Posterior draws for the eight schools of Rubin (1981), as chains x draws x parameters."""

import numpy as np
from matplotlib import pyplot

import kdecore as kc

effects = np.array([28, 8, -3, 7, -1, 1, 18, 12])
errors = np.array([15, 10, 16, 11, 9, 11, 10, 18])
rng, shape = np.random.default_rng(0), (4, 2000)

# Under flat priors, the spread tau can be drawn from a grid, and the rest are normal given it.
taus = np.linspace(0.001, 40, 20_000)
precisions = 1 / (errors**2 + taus[:, None] ** 2)
means, totals = precisions @ effects / precisions.sum(axis=1), precisions.sum(axis=1)
misfits = (precisions * (effects - means[:, None]) ** 2).sum(axis=1)
posterior = np.sqrt(precisions.prod(axis=1) / totals) * np.exp(-misfits / 2)
drawn = rng.choice(len(taus), shape, p=posterior / posterior.sum())
tau, mu = taus[drawn][..., None], rng.normal(means[drawn], totals[drawn] ** -0.5)[..., None]
variances = 1 / (1 / errors**2 + 1 / tau**2)
theta = rng.normal(variances * (effects / errors**2 + mu / tau**2), np.sqrt(variances))

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
schools = kc.densities(theta, "adaptive", axis=(0, 1))
schools.plot(left, kind="violin", color="C0").set(xlabel="school", ylabel="effect")
kc.densities({"mu": mu.ravel(), "tau": tau.ravel()}, bounds={"tau": (0, None)}).plot(right)
figure.savefig("posterior.png")
