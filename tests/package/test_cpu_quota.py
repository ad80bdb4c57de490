import pytest

from narrowfloat._runtime import threads as _threads
from narrowfloat._runtime.cpu_quota import cores_in_quota


@pytest.fixture
def cores(tmp_path):
    """The quota in a made-up tree, whose control groups are mounted at "/c g"."""

    def in_tree(kind, groups, files, top="/"):
        tree = {f"c g/{name}": f"{text}\n" for name, text in files.items()}
        tree["proc/self/cgroup"] = groups + "\n"
        tree["proc/self/mountinfo"] = (
            "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
            f"30 20 0:26 {top} /c\\040g rw shared:4 - {kind} cgroup rw\n"
        )
        for name, text in tree.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return cores_in_quota(tmp_path)

    return in_tree


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/b/cpu.max": "100000 100000"}, 1),
        ({"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000"}, 1),
        ({"a/b/cpu.max": "800000 100000", "cpu.max": "250000 100000"}, 3),
        ({"a/b/cpu.max": "max 100000", "other/cpu.max": "100000 100000"}, None),
    ],
)
def test_version_2(cores, files, expected):
    assert cores("cgroup2", "0::/a/b", files) == expected


@pytest.mark.parametrize(
    ("top", "folder"), [("/", "docker/a/"), ("/", "docker/"), ("/docker/a", "")]
)
@pytest.mark.parametrize(("quota", "expected"), [(100000, 1), (150000, 2), (-1, None)])
def test_version_1(cores, top, folder, quota, expected):
    files = {f"{folder}cpu.cfs_quota_us": quota, f"{folder}cpu.cfs_period_us": 100000}
    assert cores("cgroup", "4:cpu,cpuacct:/docker/a\n3:cpuset:/b\n0::/", files, top) == expected


def test_a_container_that_sees_its_group_as_the_root(cores):
    assert cores("cgroup2", "0::/", {"cpu.max": "200000 100000"}) == 2


def test_a_system_without_control_groups(tmp_path):
    assert cores_in_quota(tmp_path) is None


def test_the_quota_limits_the_threads(monkeypatch):
    monkeypatch.setattr(_threads, "cores_in_quota", lambda: 1)
    assert _threads._usable_cores() == 1
