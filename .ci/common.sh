# shellcheck shell=bash
# What the checks in this folder share. They need Debian or Ubuntu, and some need micromamba. Each
# keeps its files in build/<its name>, so a second run builds only what has changed.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$PWD/build/$(basename "$0")

from_debian() {
  if ! dpkg --status "$@" &>/dev/null; then
    $(command -v sudo) apt-get update
    $(command -v sudo) apt-get install --yes --no-install-recommends "$@"
  fi
}

# Takes a folder, and then micromamba's options and packages.
from_conda_forge() {
  [ -d "$1" ] && return
  if ! micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"; then
    rm -rf "$1" # or the next run would take it for installed
    return 1
  fi
}

# Takes a Python, and then any options for pip. Builds with warnings as errors, installs with the
# tests' packages in an environment of its own, and puts that on the PATH.
install_on() {
  [ -d "$work/venv" ] || "$1" -m venv "$work/venv"
  PATH=$work/venv/bin:$PATH
  pip install --quiet scikit-build-core pybind11 numpy ninja cmake
  pip install --quiet --no-build-isolation --config-settings=build-dir="$work/objects" \
    --config-settings=cmake.define.NARROWFLOAT_WERROR=ON "${@:2}" ".[test]"
}
