"""The functions and methods of NumPy that are redirected for our types, and where to."""

from .._numpy import printing
from .._numpy.redirect import Rule, Table
from . import linalg_and_fft, masked

TABLE: Table = {
    "_core.arrayprint._get_format_function": Rule(printing.choose_formatter),
    **linalg_and_fft.TABLE,
    **masked.TABLE,
}
