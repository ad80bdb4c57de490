"""Add up the harmonic series in bfloat16, term by term, and plot the totals in stalled_sum.svg.

Rounded to nearest, the total stalls once a term is under half of its last place. Rounded
stochastically, each term still moves it by the right amount on average.
"""

from typing import Literal

from matplotlib.figure import Figure

import narrowfloat as nf
import numpy as np

RUNS = 20
counts = np.arange(1, 20_001)
terms = (1 / counts).astype(nf.bf16)


def running_totals(mode: Literal["nearest_even", "stochastic"]) -> np.ndarray:
    """A row for each term, and a column for each run."""
    totals = np.zeros((len(terms) + 1, RUNS), nf.bf16)
    with nf.rounding(mode, rng=0):
        for i, term in enumerate(terms):
            totals[i + 1] = totals[i] + term
    return totals[1:].astype(np.float64)


stochastic = running_totals("stochastic")
curves = {
    "exact": np.cumsum(terms.astype(np.float64)),
    f"stochastic, mean of {RUNS} runs": stochastic.mean(axis=1),
    "nearest": running_totals("nearest_even")[:, 0],
}

figure = Figure(figsize=(7, 4), layout="constrained")
axes = figure.subplots()
shown = np.unique(np.geomspace(1, len(terms), 120).astype(int)) - 1
axes.plot(counts[shown], stochastic[shown], color="C1", alpha=0.15, linewidth=0.7)
for label, curve in curves.items():
    axes.plot(counts[shown], curve[shown], label=label)
    print(f"{label:30}{curve[-1]:6.2f}")
axes.set(xscale="log", xlabel="terms", ylabel="1 + 1/2 + 1/3 + ... in bfloat16")
axes.legend()
figure.savefig("stalled_sum.svg", metadata={"Date": None})
