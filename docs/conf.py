"""Sphinx's configuration. The API page is api.md followed by every public docstring."""

import sys
from collections import defaultdict
from pathlib import Path

from sphinx.application import Sphinx

import narrowfloat
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
from public_names import documented, public_modules

project = "narrowfloat"
release = narrowfloat.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
html_theme = "furo"
html_show_copyright = False

myst_heading_anchors = 3
smartquotes = False  # it would turn the "--" of an option into a dash
default_role = "code"
autodoc_typehints = "none"  # the docstrings give the types in words
autodoc_member_order = "groupwise"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"


def _entry(module: str, name: str, value: object) -> tuple[str, str]:
    """The heading that a name goes under, and the directive that documents it."""
    path = f"{module}.{name}"
    if not isinstance(value, type):
        heading = "Ufuncs" if isinstance(value, np.ufunc) else "Functions"
        directive = f".. autofunction:: {path}"
    elif issubclass(value, np.generic):
        heading, directive = "Scalar types", f".. autoclass:: {path}(value)"
    else:
        # A constructor whose parameters are not described is not for users, so hide them.
        signature = "" if "Parameters" in str(value.__doc__) else "()"
        heading, directive = "Classes", f".. autoclass:: {path}{signature}\n   :members:"
    return heading if module == "narrowfloat" else module, directive


def _append_docstrings(app: Sphinx, page: str, source: list[str]) -> None:
    if page != "api":
        return
    sections = defaultdict(list, Functions=[], Classes=[], Ufuncs=[])
    for module in public_modules():
        for name, value in documented(module).items():
            heading, directive = _entry(module.__name__, name, value)
            sections[heading].append(f"```{{eval-rst}}\n{directive}\n```\n")
    for heading, entries in sections.items():
        source[0] += "\n".join([f"\n## {heading}\n", *entries])


def setup(app: Sphinx) -> None:
    app.connect("source-read", _append_docstrings)
