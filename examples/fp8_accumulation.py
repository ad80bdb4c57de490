"""Plot an FP8 product's error against the length of the inner axis, on each GPU that has FP8."""

import argparse

from matplotlib.figure import Figure

import narrowfloat as nf
import numpy as np

LENGTHS = [2**power for power in range(10, 17)]
GPUS = ["l40s", "h100", "b200"]  # the V100 and the A100 have no FP8


def relative_error(a: np.ndarray, b: np.ndarray, gpu: str, promote_every: int | None) -> float:
    exact = a.astype(np.float64) @ b.astype(np.float64)
    result = nf.emulate_matmul(a, b, gpu, promote_every=promote_every)
    return float(np.linalg.norm(result - exact) / np.linalg.norm(exact))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", nargs="?", default="fp8_accumulation.svg", help="the file to write")
    path = parser.parse_args().plot

    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 32, LENGTHS[-1])).astype(nf.float8_e4m3fn)
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    print(f"{'length of the inner axis':26}", *(f"{length:7}" for length in LENGTHS))
    for colour, gpu in enumerate(GPUS):
        for every, style in [(None, "o-"), (128, "x--")]:
            errors = [relative_error(a[:, :n], b[:, :n].T, gpu, every) for n in LENGTHS]
            label = gpu.upper() + (f", promoted every {every}" if every else "")
            print(f"{label:26}", *(f"{error:7.1e}" for error in errors))
            axes.loglog(LENGTHS, errors, style, color=f"C{colour}", label=label)
    axes.set(xlabel="length of the inner axis", ylabel="relative error of the product")
    figure.legend(loc="outside right upper")
    figure.savefig(path)


if __name__ == "__main__":
    main()
