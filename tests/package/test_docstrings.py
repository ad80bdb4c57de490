import doctest
import inspect
import re
import runpy
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

import narrowfloat as nf
import numpy as np

DOCS = Path(__file__).parents[2] / "docs"
FINDER = runpy.run_path(str(DOCS / "public_names.py"))
MODULES = {m.__name__.replace("narrowfloat", "nf"): m for m in FINDER["public_modules"]()}
NAMES = {
    f"{prefix}.{name}": value
    for prefix, module in MODULES.items()
    for name, value in FINDER["documented"](module).items()
}
MEMBERS = {
    f"{owner}.{name}": member
    for owner, value in NAMES.items()
    if inspect.isclass(value) and not issubclass(value, np.generic)
    for name, member in vars(value).items()
    if not name.startswith("_")
}
CALLABLES = NAMES | {name: member for name, member in MEMBERS.items() if callable(member)}
# Users get one from a function, so its constructor is not part of the API.
NOT_CONSTRUCTED = {"nf.sparse.SparseArray"}


def parameters_of(value):
    if isinstance(value, np.ufunc):
        return list(inspect.signature(value).parameters)[: value.nin + 1]  # the inputs and `out`
    if inspect.isclass(value) and issubclass(value, np.generic):
        return ["value"]
    return [name for name in inspect.signature(value).parameters if name != "self"]


@pytest.mark.parametrize("name", CALLABLES)
def test_sections(name):
    value = CALLABLES[name]
    sections = NumpyDocString(value.__doc__ or "")
    assert sections["Summary"]
    assert sections["Examples"]
    described = [each for entry in sections["Parameters"] for each in entry.name.split(", ")]
    expected = [] if name in NOT_CONSTRUCTED else parameters_of(value)
    assert described == expected
    assert all(entry.desc for entry in sections["Parameters"])
    if expected:
        assert sections["Raises"]
    if not inspect.isclass(value):
        returns_nothing = getattr(value, "__annotations__", {}).get("return", ...) is None
        assert bool(sections["Returns"]) != returns_nothing


@pytest.mark.parametrize("name", CALLABLES)
def test_example(name, tmp_path, monkeypatch):
    text = CALLABLES[name].__doc__
    if "to_torch" in text or "import torch" in text:
        pytest.importorskip("torch")
    if "to_arrow" in text:
        pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(text, {"np": np, "nf": nf}, name, name, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted and not failed


def test_every_attribute_is_described():
    assert [name for name, member in MEMBERS.items() if not member.__doc__] == []


def test_the_api_page_lists_the_names_that_have_no_docstring():
    exported = {f"{prefix}.{name}" for prefix, module in MODULES.items() for name in module.__all__}
    table = re.findall(r"(?m)^\| (`.*?) \|", (DOCS / "api.md").read_text("utf-8"))
    assert set(re.findall(r"`(.*?)`", " ".join(table))) == exported - NAMES.keys()
