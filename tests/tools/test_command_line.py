import errno
import json
import os
import subprocess
import sys
import zipfile

import ml_dtypes
import pytest
from oracle import BUILTIN

import narrowfloat as nf
import numpy as np
from narrowfloat._cli import check_cases, main


@pytest.fixture
def command(capsys):
    def run(*words, status=0):
        assert main([str(word) for word in words]) == status
        captured = capsys.readouterr()
        return captured.out + captured.err

    return run


@pytest.fixture
def inspect(command):
    return lambda *words: {
        record["name"]: record
        for record in json.loads(command("inspect", *words, "--json"))["tensors"]
    }


def test_check_passes():
    done = subprocess.run(
        [sys.executable, "-m", "narrowfloat", "check"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "OK: 0 mismatches" in done.stdout


@pytest.mark.parametrize("victim", [nf.float8_e5m2, nf.f16])
def test_check_catches_one_wrong_bit(command, monkeypatch, victim):
    def multiply(a, b):
        result = np.multiply(a, b)
        if result.dtype.type is victim:
            nf.to_bits(result)[np.flatnonzero((result > 1) & (result < 2))[0]] ^= 1
        return result

    monkeypatch.setattr(check_cases, "ARITHMETIC", (multiply,))
    printed = command("check", status=1)
    assert "FAILED: 1 mismatches" in printed
    assert f"{victim.__name__} multiply of" in printed


def test_show(command):
    assert all(name in command("show") for name in BUILTIN)
    assert "s eeee mmm" in command("show", "e4m3fn")
    printed = command("show", "bf16", "-1e-1")
    for part in [
        "0xbdcd  1 01111011 1001101  -0.10009765625",
        "0xbdce",
        "0xbdcc",
        "error -9.76562e-05",
    ]:
        assert part in printed
    assert "0 1111 110  448" in command("show", "float8_e4m3fn", "0x7e")
    assert "raises: overflow" in command("show", "float4_e2m1fn", "100")


def test_show_takes_any_value_in_any_format(command, model):
    for value in ["0", "1/3", "-inf", "nan", "1e99", "0x1"]:
        assert "value" in command("show", model.name, value)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["show", "fp7"], "must be one of bfloat16"),
        (["show", "bf16", "1,5"], "got '1,5'"),
        (["show", "e2m1fn", "0x10"], "has 4 bits"),
        (["inspect", "missing.npy"], "missing.npy"),
        (["inspect", __file__], "not a valid safetensors file"),
        (["inspect", __file__, "--as", "fp7"], "mxfp4"),
    ],
)
def test_errors_are_one_line(command, words, message):
    printed = command(*words, status=2)
    assert message in printed
    assert printed.count("\n") == 1


@pytest.mark.parametrize("save", ["save", "savez", "savez_compressed", "safetensors"])
@pytest.mark.parametrize("dtype", [nf.bf16, np.float16, np.float32, nf.float6_e3m2fn])
def test_inspect_agrees_with_numpy(inspect, tmp_path, save, dtype, rng):
    x = np.asfortranarray(rng.standard_normal((500, 700)) * 3 + 1).astype(dtype)
    path = tmp_path / {"save": "w.npy", "safetensors": "w.safetensors"}.get(save, "w.npz")
    if save == "safetensors":
        nf.safetensors.save_file({"w": x}, path)
    else:
        getattr(np, save)(path, **{"arr" if save == "save" else "w": x})
    exact = x.astype(np.float64)
    for target, rounded in [
        ("float4_e2m1fn", BUILTIN["float4_e2m1fn"].round(exact)),
        ("nvfp4", nf.quantize(x, "nvfp4").dequantize(np.float64)),
        ("mxfp4", nf.quantize(x, "mxfp4").dequantize(np.float64)),
    ]:
        record = inspect(path, "--as", target)["w"]
        expected = {
            "min": exact.min(),
            "max": exact.max(),
            "mean": exact.mean(),
            "std": exact.std(),
            "relative_error": np.linalg.norm(rounded - exact) / np.linalg.norm(exact),
            "max_error": np.abs(rounded - exact).max(),
            "underflow": ((rounded == 0) & (exact != 0)).sum(),
        }
        assert {key: record[key] for key in expected} == pytest.approx(expected)
        assert record["shape"] == [500, 700]


def test_inspect_counts_what_is_lost(inspect, command, tmp_path):
    x = np.array([np.nan, np.inf, 464, 465, -1e-9, 0, 1])
    others = {
        "steps": np.arange(3),
        "words": np.array(["a"]),
        "none": np.empty((2, 0)),
        "one": np.float32(2),
        "$\\x\x1b": x[:1],
    }
    np.savez(path := tmp_path / "odd.npz", x=x, **others)
    records = inspect(path, "--as", "e4m3fn")
    assert [records["x"][key] for key in ("nan", "inf", "overflow", "underflow", "invalid")] == [
        1,
        1,
        1,
        1,
        0,
    ]
    assert (records["steps"]["max"], records["words"]["max"], records["none"]["mean"]) == (
        2,
        None,
        None,
    )
    assert inspect(path, "--as", "float8_e8m0fnu")["x"]["invalid"] == 2
    assert inspect(path, "--as", "mxfp4")["x"]["invalid"] == 5
    assert "\x1b" not in command("inspect", path, "--as", "bf16", "--plot", tmp_path / "out.png")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_inspect_refuses_a_truncated_file(command, tmp_path, suffix):
    path = tmp_path / f"x.{suffix}"
    (np.save if suffix == "npy" else np.savez)(path, np.ones(1000, nf.bf16))
    for length in (1000, 20, 0):
        path.write_bytes(path.read_bytes()[:length])
        assert "x" in command("inspect", path, status=2)


def assert_one_printable_line(printed):
    assert printed.startswith("narrowfloat: ")
    assert printed.removesuffix("\n").isprintable()


@pytest.mark.parametrize(
    "rest",
    [
        "'<f4', 'shape': (2,), ",
        "'<f4', 'shape': (-1,)}",
        "'<f4', 'shape': (-1, -2)}",
        "'<f4', 'shape': (True,)}",
        f"'<f4', 'shape': (0, {10**400})}}",
        "'<U9', 'shape': (2,)}",
        "(), 'shape': (2,)}",
        "'<f4', 'shape': (2,), []: 1}",
        "'<f4', 'shape': (2,)}" + " " * 20_000,
    ],
    ids=lambda rest: rest[:30],
)
def test_inspect_refuses_a_damaged_header(command, tmp_path, rest):
    header = ("{'fortran_order': False, 'descr': " + rest).encode()
    contents = b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + bytes(8)
    (tmp_path / "x.npy").write_bytes(contents)
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.writestr("\x1b[2J\n.npy", contents)
    for name in ("x.npy", "x.npz"):
        assert_one_printable_line(command("inspect", tmp_path / name, status=2))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_inspect_refuses_a_damaged_archive_or_reads_it_right(command, capsys, tmp_path, save):
    save(path := tmp_path / "x.npz", x=np.arange(3.0))
    whole, expected = path.read_bytes(), command("inspect", path)
    for at, byte in enumerate(whole):
        path.write_bytes(whole[:at] + bytes([byte ^ 0x41]) + whole[at + 1 :])
        status, printed = main(["inspect", str(path)]), capsys.readouterr()
        if (status, printed.out) != (0, expected):
            assert (status, printed.out) == (2, "")
            assert_one_printable_line(printed.err)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_inspect_reads_a_member_to_its_checksum(command, tmp_path, dtype):
    np.savez(path := tmp_path / "x.npz", x=np.ones(9000, dtype))
    path.write_bytes(path.read_bytes().replace(b"(9000,)", b"(1000,)"))
    assert "x is damaged" in command("inspect", path, status=2)


def test_inspect_takes_a_models_folder(inspect, tmp_path):
    nf.safetensors.save_file({"w": np.arange(3.0)}, tmp_path / "model.safetensors")
    assert inspect(tmp_path)["w"]["max"] == 2


@pytest.mark.parametrize("target", ["float8_e4m3fn", "mxfp4"])
def test_inspect_streams(inspect, tmp_path, target, peak_heap):
    def peak(rows):
        np.savez_compressed(tmp_path / "x.npz", np.ones((rows, 1000), nf.bf16))
        return peak_heap(lambda: inspect(tmp_path / "x.npz", "--as", target))

    assert peak(10_000) < 1.1 * peak(1000)


def test_a_name_that_the_output_cannot_encode_is_escaped(tmp_path, python):
    nf.safetensors.save_file({"名": np.ones(1)}, tmp_path / "model.safetensors")
    code = "import sys; from narrowfloat._cli import main; sys.exit(main(sys.argv[1:]))"
    assert "\\u540d " in python(code, "inspect", tmp_path, PYTHONIOENCODING="cp1252")


def test_a_reader_that_leaves_ends_the_command_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        command = [sys.executable, "-m", "narrowfloat", "show"]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("save", [np.save, np.savez])
def test_inspect_says_that_ml_dtypes_bfloat16_is_raw(command, inspect, tmp_path, save, order):
    x = np.array([1, np.nan, -2], ml_dtypes.bfloat16)
    path = tmp_path / ("arr_0.npy" if save is np.save else "x.npz")
    save(path, x if order == "<" else x.byteswap().view(x.dtype.newbyteorder()))
    printed = command("inspect", path)
    assert "raw bytes" in printed
    assert "probably bfloat16" in printed
    assert "--dtype bfloat16" in printed
    assert "0 nan" not in printed
    record = inspect(path, "--dtype", "bf16")["arr_0"]
    assert [record[key] for key in ("min", "max", "nan")] == [-2, 1, 1]


def test_inspect_reads_each_of_ml_dtypes_formats(inspect, tmp_path, model):
    peer = getattr(ml_dtypes, model.name, None)
    theirs = model.everything.view(peer or f"V{model.everything.itemsize}")
    np.save(tmp_path / "w.npy", model.everything)
    np.savez(tmp_path / "w.npz", w=theirs)
    assert inspect(tmp_path / "w.npz", "--dtype", model.name) == inspect(tmp_path / "w.npy")


def test_inspect_takes_a_dtype_for_each_size(command, inspect, capsys, tmp_path):
    names = ["bfloat16", "int4", "float8_e5m2", "complex32"]
    arrays = {name: np.array([-3, 2]).astype(getattr(ml_dtypes, name)) for name in names}
    np.savez(path := tmp_path / "x.npz", **arrays, plain=np.uint8([7]))
    records = inspect(path, "--dtype", "bfloat16", "--dtype", "int4")
    assert [record["dtype"] for record in records.values()] == [*names, "uint8"]
    assert [record["min"] for record in records.values()] == [-3, -3, -3, None, 7]

    assert "0 nan, 0 inf; 2 tensors not measured" in command("inspect", path, "--dtype", "bf16")
    assert main(["inspect", str(path), "--json", "--dtype", "bf16"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["tensors"][1]["nan"] is None
    assert "'int4' holds raw bytes" in printed.err


@pytest.mark.parametrize(
    ("names", "message"),
    [(["e4m3fn"], "2 bytes"), (["bf16", "f16"], "same size"), (["fp7"], "must be one of")],
)
def test_inspect_refuses_a_dtype_that_does_not_fit(command, tmp_path, names, message):
    np.save(path := tmp_path / "x.npy", np.ones(2, ml_dtypes.bfloat16))
    printed = command("inspect", path, *(f"--dtype={name}" for name in names), status=2)
    assert message in printed
    assert_one_printable_line(printed)


def test_inspect_does_not_reinterpret_a_known_dtype(command, tmp_path):
    np.save(path := tmp_path / "x.npy", np.ones(2, np.float16))
    assert "has no raw bytes" in command("inspect", path, "--dtype", "bf16", status=2)


def test_inspect_does_not_blame_the_file_for_an_os_error(command, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    np.savez(path := tmp_path / "x.npz", np.ones(2))
    monkeypatch.setattr(zipfile, "ZipFile", fail)
    printed = command("inspect", path, status=2)
    assert "Too many open files" in printed
    assert "not a valid" not in printed
