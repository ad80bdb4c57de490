"""What JAX, pandas, xarray and zarr need to be right on our arrays. None is imported here.

Most of the functions that are redirected are private to their library. One that has gone is passed
over, so that a new release of the library can still be imported.
"""

from .._numpy.import_hook import after_import
from .._numpy.redirect import is_wanted
from . import jax, pandas, xarray, zarr


def install() -> None:
    after_import("jax", jax.accept_scalars)
    after_import("zarr.core.dtype", zarr.register_data_types)
    if is_wanted():
        after_import("numcodecs.compat", zarr.compress_as_codes)
        after_import("pandas.core.nanops", pandas.widen_reductions)
        after_import("pandas.core.groupby.ops", pandas.widen_groups)
        after_import("pandas.core.generic", pandas.accept_kind_v)
        after_import("xarray.coding.variables", xarray.add_no_fill_value)
