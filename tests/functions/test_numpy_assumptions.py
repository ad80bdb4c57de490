"""A NumPy whose private parts have changed stops the import with a message that names them."""

import subprocess
import sys

import pytest

PRELUDE = "import ml_dtypes, numpy as np; from numpy._core import arrayprint"


def import_after(change):
    program = f"{PRELUDE}\n{change}\nimport narrowfloat"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("del arrayprint.FloatingFormat", "has FloatingFormat"),
        ("arrayprint.FloatingFormat = lambda *data, **options: str", "exp_format"),
        ("real = np.finfo; np.finfo = lambda t: (real._finfo_cache.clear(), real(t))[1]", "finfo"),
        ("np.finfo.bits = property(lambda self: 0, lambda self, value: None)", "finfo"),
        ("np.dtypes.register_dlpack_dtype = lambda key, dtype: None", "register_dlpack_dtype"),
    ],
)
def test_a_changed_numpy_is_refused(change, named):
    message = import_after(change).stderr.splitlines()[-1]
    assert message.startswith("ImportError: narrowfloat")
    assert "cannot work with NumPy" in message
    assert named in message


def test_a_function_that_cannot_be_redirected_is_named():
    result = import_after("del arrayprint._get_format_function")
    assert result.returncode == 0
    assert "RuntimeWarning: narrowfloat has left alone" in result.stderr
    assert "_get_format_function" in result.stderr


def test_print_options_do_not_upset_the_checks():
    result = import_after("np.set_printoptions(formatter={'all': str}, legacy='1.13', threshold=0)")
    assert (result.returncode, result.stderr) == (0, "")


# Lets the extension load, and then makes one of its changes to NumPy or Python have no effect.
WITHOUT_EFFECT = """
import importlib.machinery, types
run = importlib.machinery.ExtensionFileLoader.exec_module
def run_and_spoil(loader, module):
    run(loader, module)
    if module.__name__ == "narrowfloat._narrowfloat":
        real, spoils = module.redirect, {spoils}
        def redirect(target, replacements, *options):
            return target if spoils(target) else real(target, replacements)
        module.redirect = redirect
        if spoils("indexing"):
            module.redirect_indexing = lambda *functions: None
importlib.machinery.ExtensionFileLoader.exec_module = run_and_spoil
"""


@pytest.mark.parametrize(
    ("spoils", "named"),
    [
        ("type(target) is type(np.dot)", "np.dot"),
        ("isinstance(target, np.ufunc)", "np.matmul"),
        ("target is np.ufunc.reduce", "np.ufunc.reduce"),
        ("target is np.ndarray.mean", "np.ndarray.mean"),
        ("isinstance(target, types.BuiltinFunctionType)", "np.ascontiguousarray"),
        ("isinstance(target, types.FunctionType)", "functions written in Python"),
        ("target == 'indexing'", "indexing"),
    ],
)
def test_a_redirect_that_does_not_fire_is_refused(spoils, named):
    change = WITHOUT_EFFECT.format(spoils=f"lambda target: {spoils}")
    message = import_after(change).stderr.splitlines()[-1]
    assert message.startswith("ImportError: narrowfloat")
    assert f"redirection of {named} has no effect" in message
    assert "NARROWFLOAT_REDIRECT=0" in message
