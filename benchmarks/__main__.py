"""Time narrowfloat beside its peers, and print how many times faster it is, worst first."""

import argparse
import re
import warnings

import threadpoolctl
import torch
from tqdm import tqdm

import narrowfloat as nf

from . import (
    block_products,
    blocks,
    complex,
    contractions,
    control,
    elementwise,
    gguf_types,
    gpus,
    integers,
    model,
    order,
    products,
    public,
    reductions,
    report,
    rounded,
    storage,
    sweep,
)
from .timing import SECONDS_A_SIDE, measure

# The allocator reuses the memory of 9 million 16-bit elements, and maps fresh pages for the last.
SIZES = [1, 100, 65_536, 9_000_000, 16_777_216]

# Each yields the rows for one size.
SIZED_SUITES = {
    "casts": elementwise.casts,
    "arithmetic": elementwise.arithmetic,
    "signs": elementwise.signs_and_extremes,
    "comparisons": elementwise.comparisons,
    "functions": elementwise.functions,
    "integers": integers.integers,
    "reductions": reductions.reductions,
    "sorts": reductions.sorts,
    "rounding": control.rounding,
    "precision": control.any_precision,
    "ulps": control.ulps,
    "rounded-arithmetic": rounded.arithmetic,
    "defined": control.defined_formats,
    "blocks": blocks.quantization,
    "to-gguf": gguf_types.quantization,
    "gguf": gguf_types.dequantization,
    "complex-casts": complex.casts,
    "complex-ufuncs": complex.ufuncs,
    "sweep-ufuncs": sweep.ufuncs,
    "sweep-casts": sweep.casts,
    "sweep-reductions": sweep.reductions,
    "sweep-layouts": sweep.layouts,
    "sweep-numpy": sweep.numpy_functions,
    "sweep-public": public.functions,
}
# These have shapes of their own.
SUITES = SIZED_SUITES | {
    "products": products.products,
    "block-products": block_products.products,
    "gguf-products": gguf_types.products,
    "model": model.whole_model,
    "gpus": gpus.emulated_products,
    "contractions": contractions.contractions,
    "against-float32": contractions.against_float32,
    "transposes": contractions.transposed_copies,
    "order": order.order_statistics,
    "sparse": storage.sparse,
    "whole-reductions": reductions.whole_calls,
    "storage": storage.files_and_text,
    "threads": control.threads,
    "scalars": elementwise.scalars,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", help=f"of {', '.join(SUITES)}; by default all but the sweeps"
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--threads", type=int, default=1, help="for every library; by default 1")
    parser.add_argument("--only", default="", metavar="REGEX", help="rows whose label matches")
    parser.add_argument(
        "--seconds", type=float, default=SECONDS_A_SIDE, help="for each side of a row"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")

    warnings.simplefilter("ignore")
    torch.set_num_threads(arguments.threads)
    threadpoolctl.threadpool_limits(arguments.threads)
    nf.show_config()

    rows = []
    with tqdm(unit=" rows", disable=None, leave=False) as progress:
        for suite in arguments.suites or [name for name in SUITES if not name.startswith("sweep")]:
            for size in arguments.sizes if suite in SIZED_SUITES else [None]:
                for row in SUITES[suite]() if size is None else SUITES[suite](size):
                    if re.search(arguments.only, row.label):
                        measure(row, arguments.seconds)
                        rows.append(row)
                        progress.update()
    print()
    report.print_rows(rows)
    report.print_summary(rows)


if __name__ == "__main__":
    main()
