# shellcheck shell=bash disable=SC2154
# For tools/dev: what a release publishes. All of it is built from the source package.

dist=$root/build/dist
release_parts=(x86_64 aarch64 source conan conda)
pythons=(3.10 3.11 3.12) # The last one's wheel serves all later versions too.

release_usage() {
  cat <<END
usage: tools/dev release [PART...]

It builds into build/dist, and tests each package outside the checkout. By default, every part:

  x86_64, aarch64  that architecture's wheels, and its archive of the library and the command
  source           pip's install from the source package, and from git
  conan, conda     the recipes in packaging/
END
}

# Leaves it unpacked in build/sdist. Files that have not changed keep their times.
build_sdist() {
  step "Building the source package"
  local unpacked=$root/build/sdist.new
  rm -rf "$dist"/lanewise-*[0-9].tar.gz "$unpacked"
  "$venv/bin/python" -m build --sdist --outdir "$dist" . >/dev/null
  mkdir "$unpacked"
  tar xf "$dist/lanewise-$version.tar.gz" -C "$unpacked" --strip-components=1
  rsync -rlc --delete --exclude /build "$unpacked/" build/sdist
  rm -rf "$unpacked"
}

# usage: build_binaries ARCH
build_binaries() (
  local python backend platform=linux-${1#x86_} gcc=12.4 raw=$root/build/sdist/build/raw
  if [[ $1 == aarch64 ]]; then gcc=15.2 && need clang-22 lld-22 qemu-user g++-aarch64-linux-gnu; fi
  need_conda "tools-$1" "gxx_impl_$platform=$gcc" "sysroot_$platform=2.28"
  mapfile -t backend < <("$venv/bin/python" -c 'import build
print(*build.ProjectBuilder(".").build_system_requires, sep="\n")')
  for python in "${pythons[@]}"; do
    need_conda "python-$python-x86_64" "python=$python" pip
    # For an isolated cross-build, pip would take the target's packages, which cannot run here.
    "$downloads/python-$python-x86_64/bin/python" -m pip install --quiet --upgrade \
      --target "$downloads/backend-$python" "${backend[@]}"
    [[ $1 == x86_64 ]] || need_conda "python-$python-$1" PLATFORM "$platform" "python=$python"
  done
  need_conda python-3.14-x86_64 python=3.14 pip

  export LANEWISE_ARCH=$1 LANEWISE_TOOLS=$downloads/tools-$1 CCACHE_BASEDIR=$root/build/sdist
  export CMAKE_TOOLCHAIN_FILE=$root/cmake/manylinux.cmake _PYTHON_HOST_PLATFORM=linux-$1
  cd build/sdist || exit
  step "Building the archive for $1"
  cmake -G Ninja -B "build/archive-$1" "-DLANEWISE_DOWNLOADS=$downloads" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCPACK_STRIP_FILES=ON >&2
  ninja -C "build/archive-$1" -j "$(cores)" package >&2
  cp "build/archive-$1/lanewise-$version-Linux-$1.tar.gz" "$dist"

  rm -rf "$raw" "$dist"/*_"$1".whl
  for python in "${pythons[@]}"; do
    step "Building the wheel for Python $python on $1"
    rm -f "build/wheel-$1/CMakeCache.txt" # It names the last Python's files.
    PYTHONPATH=$downloads/backend-$python SETUPTOOLS_EXT_SUFFIX=.cpython-${python/./}-$1-linux-gnu.so \
      "$downloads/python-$python-x86_64/bin/python" -m pip wheel --quiet --no-deps --no-build-isolation \
      --wheel-dir "$raw" -Cbuild-dir="build/wheel-$1" -Ccmake.define.LANEWISE_DOWNLOADS="$downloads" \
      -Ccmake.define.Python_INCLUDE_DIR="$downloads/python-$python-$1/include/python$python" .
  done
  PATH=$venv/bin:$PATH auditwheel repair --only-plat --wheel-dir "$dist" "$raw"/*.whl >&2
)

dev_release() {
  local part version
  if [[ ${1:-} == --help || ${1:-} == -h ]]; then release_usage && return; fi
  [[ $(uname -m) == x86_64 ]] || fail "release needs an x86-64 machine"
  (($#)) || set -- "${release_parts[@]}"
  for part; do
    [[ " ${release_parts[*]} " == *" $part "* ]] || fail "'$part' is none of: ${release_parts[*]}"
  done
  need g++ cmake ninja-build pkg-config git ccache rsync python3-dev
  use_ccache
  need_python release
  version=$(sed -n 's/^version = "\([^"]*\)".*/\1/p' pyproject.toml)
  build_sdist
  for part; do
    case $part in
      x86_64 | aarch64) build_binaries "$part" ;;
      conda) need_conda rattler-build rattler-build=0.63 ;;
    esac
    step "Testing $part"
    "$venv/bin/pytest" -v --tb=short tests/embedding/release -m "$part"
  done
  ls -l "$dist"
}
