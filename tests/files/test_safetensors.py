import json
import mmap
import os
import stat
import sys
from pathlib import Path

import pytest
import safetensors.numpy
from oracle import BUILTIN

import narrowfloat as nf
import numpy as np
from narrowfloat.safetensors import load_file, load_metadata, save_file

NARROW = (
    "bfloat16 float16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz "
    "float8_e8m0fnu float6_e2m3fn float6_e3m2fn float4_e2m1fn"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def write_raw(path, header, data=b""):
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def test_every_dtype_and_layout(path):
    tensors = {name: BUILTIN[name].everything.reshape(4, -1).T[::-1] for name in NARROW.split()}
    tensors |= {
        code: np.arange(6).astype(code)
        for code in ["?", "i1", "u1", ">i2", "u2", "i4", "u4", "i8", "u8", "f4", ">f8", "c8"]
    }
    tensors |= {
        "scalar": nf.bf16(2),
        "empty": np.empty((0, 3), nf.float4_e2m1fn),
        'odd "名"\n': np.ones((2, 3), nf.float4_e2m1fn),
    }
    save_file(tensors, path, {"note": "naïve"})
    loaded = load_file(path)
    assert loaded.keys() == tensors.keys()
    for name, tensor in tensors.items():
        assert (loaded[name].dtype.type, loaded[name].shape) == (tensor.dtype.type, tensor.shape)
        assert loaded[name].tobytes() == tensor.astype(tensor.dtype.type).tobytes()
    assert load_metadata(path) == {"note": "naïve"}


def test_the_library_reads_ours_and_we_read_its(path):
    x = np.arange(6, dtype=np.float16).reshape(2, 3)
    safetensors.numpy.save_file({"x": x}, path)
    assert load_file(path)["x"].dtype.type is nf.f16
    save_file(load_file(path), path)  # over the file that is being read
    assert np.array_equal(safetensors.numpy.load_file(path)["x"], x)


def test_loading_maps(path, peak_heap):
    save_file({"w": np.ones(5_000_000, nf.bf16)}, path)
    load_file(path)
    assert peak_heap(lambda: load_file(path)) < 100_000


def test_writing_to_an_array_leaves_the_file_alone(path):
    save_file({"w": np.ones(100_000, nf.bf16)}, path)
    w = load_file(path)["w"]
    w[:] = 2
    assert (load_file(path)["w"] == 1).all()


@pytest.mark.parametrize("mode", [0o644, 0o444], ids=oct)
def test_saving_over_loaded_files_keeps_their_arrays_and_leaves_no_litter(path, mode):
    path.touch(mode)
    loaded = []
    for step in range(3):
        save_file({"w": np.full(100_000, step, nf.bf16)}, path)
        loaded.append(load_file(path)["w"])
    assert [np.unique(w).tolist() for w in loaded] == [[0], [1], [2]]
    loaded.clear()
    assert os.listdir(path.parent) == [path.name]
    assert path.stat().st_mode & stat.S_IWUSR == mode & stat.S_IWUSR


def test_saving_over_a_folder_changes_nothing(path):
    path.mkdir()
    with pytest.raises((IsADirectoryError, PermissionError)):
        save_file({}, path)
    assert (os.listdir(path.parent), path.is_dir()) == ([path.name], True)


# These test rules that only Windows has. They are not marked, because CI forbids a skip.
if sys.platform == "win32":

    def test_a_file_that_another_reader_holds_is_kept(path):
        path.write_bytes(b"old")
        with path.open("rb"), pytest.raises(PermissionError, match=path.name):
            save_file({}, path)
        assert (os.listdir(path.parent), path.read_bytes()) == ([path.name], b"old")

    @pytest.mark.parametrize("error", [PermissionError, KeyboardInterrupt])
    def test_a_loaded_file_is_put_back_if_the_new_one_cannot_follow(path, monkeypatch, error):
        def rename(source, target):
            if source.suffix == ".tmp":
                raise error
            os.rename(source, target)

        save_file({"old": np.ones(1)}, path)
        loaded = load_file(path)
        monkeypatch.setattr(Path, "rename", rename)
        with pytest.raises(error):
            save_file({"new": loaded["old"]}, path)
        assert (os.listdir(path.parent), list(load_file(path))) == ([path.name], ["old"])

    def test_a_file_too_large_to_copy_is_read_only(path, monkeypatch):
        def map_without_paging_file(*arguments, access, real=mmap.mmap):
            if access == mmap.ACCESS_COPY:
                raise OSError(0, "The paging file is too small", None, 1455)
            return real(*arguments, access=access)

        save_file({"w": np.ones(2, nf.bf16)}, path)
        monkeypatch.setattr(mmap, "mmap", map_without_paging_file)
        w = load_file(path)["w"]
        assert (w.tolist(), w.flags.writeable) == ([1, 1], False)


@pytest.mark.parametrize("scheme", ["mxfp4", "mxfp6_e3m2", "mxint8", "nvfp4"])
@pytest.mark.parametrize("axis", [0, 1])
def test_block_arrays(path, scheme, axis, rng):
    blocks = nf.quantize(rng.standard_normal((35, 41)), scheme, axis=axis)
    save_file({"w": blocks}, path)
    assert list(loaded := load_file(path)) == ["w"]
    assert np.array_equal(loaded["w"].dequantize(), blocks.dequantize())
    assert load_metadata(path) == {}


@pytest.mark.parametrize(
    ("tensors", "metadata", "message"),
    [
        ({"x": np.ones(2, nf.float8_e3m4)}, None, "'x' has dtype float8_e3m4"),
        ({"x": np.ones(3, nf.float4_e2m1fn)}, None, "whole bytes"),
        ({"__metadata__": np.ones(1)}, None, "name"),
        ({"w": nf.quantize([1.0], "mxfp4"), "w.scales": np.ones(1)}, None, "taken"),
        ({}, {"step": 3}, "'step': 3"),
    ],
)
def test_a_failed_save_leaves_the_old_file(path, tensors, metadata, message):
    path.write_bytes(b"old")
    with pytest.raises((TypeError, ValueError), match=message):
        save_file(tensors, path, metadata)
    assert (os.listdir(path.parent), path.read_bytes()) == ([path.name], b"old")


@pytest.mark.usefixtures("symlinks")
def test_saving_keeps_the_mode_and_follows_a_link(path):
    path.touch()
    path.chmod(0o640)
    mode = path.stat().st_mode
    (link := path.with_name("link")).symlink_to(path)
    save_file({"x": np.ones(1)}, link)
    assert (link.is_symlink(), path.stat().st_mode, list(load_file(path))) == (True, mode, ["x"])


def test_truncation_anywhere_is_refused(path):
    save_file({"x": np.ones(9, nf.bf16)}, path)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="not a valid safetensors file"):
            load_file(path)


@pytest.mark.parametrize(
    "entry",
    [
        {"dtype": "F9"},
        {"shape": [3]},
        {"shape": [-2]},
        {"shape": [2**62, 8]},
        {"data_offsets": [1, 5]},
        {"data_offsets": [0, 40]},
    ],
)
def test_inconsistent_headers_are_refused(path, entry):
    write_raw(
        path, {"x": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]} | entry}, bytes(4)
    )
    with pytest.raises(ValueError, match=r"not a valid safetensors file: ."):
        load_file(path)


@pytest.mark.parametrize("description", ["[", "[]", '{"w": {"scheme": "mxfp4"}}'])
def test_inconsistent_block_descriptions_are_refused(path, description):
    write_raw(path, {"__metadata__": {"narrowfloat.blocks": description}})
    with pytest.raises(ValueError, match="inconsistent"):
        load_file(path)


def test_shards(tmp_path):
    index = tmp_path / "model.safetensors.index.json"
    save_file({"a": np.ones(1), "b": np.ones(2)}, tmp_path / "1.safetensors")
    save_file({"c": np.ones(3, nf.bf16)}, tmp_path / "2.safetensors")
    shard_of = {"a": "1.safetensors", "b": "1.safetensors", "c": "2.safetensors"}
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        index.write_text(json.dumps({"weight_map": shard_of}), encoding)
        assert {name: len(tensor) for name, tensor in load_file(index).items()} == {
            "a": 1,
            "b": 2,
            "c": 3,
        }

    for change, message in [
        ({"d": "2.safetensors"}, "lacks it"),
        ({"b": "../1.safetensors"}, "not a file in its folder"),
        ({"c": "3.safetensors"}, "3.safetensors"),
    ]:
        index.write_text(json.dumps({"weight_map": shard_of | change}))
        with pytest.raises((ValueError, FileNotFoundError), match=message):
            load_file(index)
    index.write_text("{}")
    with pytest.raises(ValueError, match="weight_map"):
        load_file(index)


OUTSIDE = ["/a", "a/../../b"]
if sys.platform == "win32":
    OUTSIDE += [r"..\a", r"\a", "C:a", r"C:\a", r"\\?\C:\a", "NUL"]


@pytest.mark.parametrize("shard", OUTSIDE)
def test_an_index_cannot_leave_its_folder(tmp_path, shard):
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": {"w": shard}}))
    with pytest.raises(ValueError, match="not a file in its folder"):
        load_file(index)


def test_metadata_of_shards_and_a_models_folder(tmp_path):
    index = tmp_path / "model.safetensors.index.json"
    shard_of = {"a": "1.safetensors", "q.blocks": "2.safetensors", "q.scales": "2.safetensors"}
    index.write_text(json.dumps({"metadata": {"total_size": 25}, "weight_map": shard_of}))
    save_file({"a": np.ones(1)}, tmp_path / "1.safetensors", {"format": "pt", "step": "7"})
    save_file({"q": nf.quantize([1.0], "mxfp4")}, tmp_path / "2.safetensors", {"format": "pt"})
    for path in (index, tmp_path):
        assert load_metadata(path) == {"total_size": "25", "format": "pt", "step": "7"}
        assert list(load_file(path)) == ["a", "q"]
    save_file({"q": nf.quantize([1.0], "mxfp4")}, tmp_path / "2.safetensors", {"step": "8"})
    with pytest.raises(ValueError, match="differ in their metadata 'step'"):
        load_metadata(index)


@pytest.mark.parametrize("names", [["model", "adapter"], ["unet", "._unet"], ["m-00001-of-00001"]])
def test_a_folder_gives_its_model(tmp_path, names):
    for name in names:
        save_file({name: np.ones(1)}, tmp_path / f"{name}.safetensors")
    assert list(load_file(tmp_path)) == names[:1]


@pytest.mark.parametrize(
    ("names", "message"),
    [([], "no .safetensors"), (["a", "b"], "one of a.*, b"), (["m-00001-of-00002"], "their index")],
)
def test_a_folder_without_one_whole_model(tmp_path, names, message):
    for name in names:
        save_file({name: np.ones(1)}, tmp_path / f"{name}.safetensors")
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        load_file(tmp_path)


# Windows has no such limit on the files that are mapped.
if sys.platform != "win32":
    LIMITED = """
        import errno, os, resource, sys
        import narrowfloat as nf
        from narrowfloat._cli import inspect, main
        loaders = nf.safetensors.load_file, nf.checkpoint.load
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        """

    def test_more_shards_than_files_may_be_open(tmp_path, python):
        (model := tmp_path / "model").mkdir()
        shard_of = {f"w{number}": f"{number}.safetensors" for number in range(300)}
        for name, shard in shard_of.items():
            safetensors.numpy.save_file({name: np.float32([name[1:]])}, model / shard)
        (model / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))
        code = """
        held = [load(sys.argv[1]) for load in loaders]
        assert all(tensors[f"w{n}"] == n for tensors in held for n in range(300))
        assert len(nf.checkpoint.convert(*sys.argv[1:], "float16").errors) == 300
        sys.exit(main(["inspect", sys.argv[1]]))
        """
        assert "300 tensors" in python(LIMITED + code, model, tmp_path / "converted")

    @pytest.mark.parametrize("name", ["", "w.safetensors"])
    def test_too_many_open_files_is_reported_as_that(tmp_path, python, name):
        save_file({"w": np.ones(1)}, tmp_path / "w.safetensors")
        code = """
        def outcome(load):
            try:
                return list(load(sys.argv[1]))
            except OSError as error:
                return errno.errorcode[error.errno]

        loaders[0](sys.argv[1])  # imports what it needs
        held = []
        try:
            while True:
                held.append(os.dup(1))
        except OSError:
            print(*map(outcome, loaders))
        os.close(held.pop())
        print(*map(outcome, loaders))
        """
        assert python(LIMITED + code, tmp_path / name) == "EMFILE EMFILE\n['w'] ['w']"


def test_the_librarys_missing_file_is_not_believed(path, monkeypatch):
    def fail(*_):
        raise FileNotFoundError("No such file or directory")

    save_file({}, path)
    monkeypatch.setattr(safetensors, "safe_open", fail)
    with pytest.raises(OSError, match=path.name) as caught:
        load_file(path)
    assert not isinstance(caught.value, FileNotFoundError)


if sys.platform == "linux":

    def test_a_file_is_mapped_for_as_long_as_a_view_lives(path):
        save_file({"w": np.ones(100_000, nf.bf16)}, path)
        view = load_file(path)["w"][5:]
        assert str(path) in Path("/proc/self/maps").read_text()
        assert view[-1] == 1
        del view
        assert str(path) not in Path("/proc/self/maps").read_text()
