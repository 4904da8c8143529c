# shellcheck shell=bash disable=SC2154
# For tools/dev: installing what a command needs, and building.

venv=$PWD/build/venv
downloads=$PWD/build/downloads

step() { printf '\n== %s\n' "$*" >&2; }
cores() { getconf _NPROCESSORS_ONLN; }
fail() {
  printf 'tools/dev: %s\n' "$*" >&2
  exit 1
}

has_command() { command -v "$1" >/dev/null; }

# With paths relative to the checkout, the wheel's build finds the default build's kernels cached.
export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$PWD}
use_ccache() { if has_command ccache; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache; fi; }
use_ccache

# Commands may run side by side. This holds a lock until the calling subshell ends.
take_turn() {
  mkdir -p build
  exec 9>"$1"
  ! has_command flock || flock 9
}

has_header() { has_command "${CXX:-c++}" && "${CXX:-c++}" -std=c++20 -E -x c++ - <<<"
#if !__has_include(<$1>)
#error
#endif" &>/dev/null; }

# Whether what a Debian package provides is here, however it was installed.
has_package() {
  case $1 in
    g++) has_command "${CXX:-c++}" ;;
    ninja-build) has_command ninja ;;
    lld-22) has_command ld.lld-22 ;;
    llvm-22) has_command llvm-mca-22 ;;
    qemu-user) has_command qemu-aarch64 && has_command qemu-riscv64 && has_command qemu-x86_64 ;;
    g++-*-linux-gnu) has_command "${1#g++-}-g++" ;;
    g++-mingw-w64-x86-64-posix) has_command x86_64-w64-mingw32-g++-posix ;;
    wine64) has_command wine64 || has_command wine ;;
    python3-venv) python3 -c 'import ensurepip, venv' &>/dev/null ;;
    ca-certificates) [[ -d /etc/ssl/certs || -d /etc/pki ]] ;;
    googletest) [[ -d /usr/src/googletest ]] ;;
    libclang-rt-22-dev)
      has_command clang-22 && compgen -G "$(clang-22 -print-resource-dir)/lib/*/*asan*" >/dev/null
      ;;
    libbenchmark-dev) has_header benchmark/benchmark.h ;;
    libboost-context-dev) compgen -G "/usr/lib/*/libboost_context.so" >/dev/null ;;
    libboost-dev) has_header boost/token_functions.hpp ;;
    libcli11-dev) has_header CLI/CLI.hpp ;;
    libblas-test) compgen -G "/usr/lib/*/blas/xscblat3" >/dev/null ;;
    libdlpack-dev) has_header dlpack/dlpack.h ;;
    python3-dev)
      python3 -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null
      ;;
    libgtest-dev) has_header gtest/gtest.h ;;
    libmpfr-dev) has_header mpfr.h ;;
    libpthreadpool-dev) has_header pthreadpool.h ;;
    libxnnpack-dev) has_header xnnpack.h ;;
    libxsmm-dev) [[ $(uname -m) != x86_64 ]] || has_header libxsmm.h ;; # It is for x86 alone.
    libstb-dev) pkg-config --exists stb 2>/dev/null ;;
    libtbb-dev) has_header oneapi/tbb/task_arena.h ;;
    nlohmann-json3-dev) has_header nlohmann/json.hpp ;;
    *) has_command "$1" ;;
  esac
}

# Installs the Debian packages that are missing, or names them where it cannot.
need() (
  take_turn build/packages.lock
  local package missing=() as_root=()
  for package; do has_package "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  has_command apt-get ||
    fail "please install your system's equivalents of these Debian packages: ${missing[*]}"
  if ((EUID != 0)); then
    has_command sudo || fail "please run, as root: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  step "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -q || true # One broken source need not stop the others.
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qy --no-install-recommends "${missing[@]}" ||
    fail "apt-get could not install: ${missing[*]}"
)

# Installs a dependency group of pyproject.toml into build/venv.
need_python() (
  [[ ! $venv/.$1 -nt pyproject.toml ]] || return 0
  need python3-venv ca-certificates
  take_turn build/venv.lock
  step "Installing the Python packages for $1"
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet 'pip>=25.1'
  "$venv/bin/pip" install --quiet --group "$1"
  touch "$venv/.$1"
)

# usage: need_conda FOLDER [NO_DEPS] [PLATFORM PLATFORM] PACKAGE... They go into $downloads/FOLDER.
need_conda() (
  need cmake python3-venv ca-certificates
  mkdir -p "$downloads"
  IFS=';'
  cmake "-DLANEWISE_DOWNLOADS=$downloads" "-DNAME=$1" "-DPACKAGES=${*:2}" -P cmake/fetch.cmake >&2
)

package_changed_since() {
  [[ $(find . -regextype posix-extended -regex '\./(\..*|build|docs|examples|tests)' -prune -o \
    -newer "$1" -type f ! -name '*.pyc' ! -path './bench/*.py' -print) ]]
}

# Installs the Python package, beside a dependency group. One wheel serves every environment, and is
# built again only when its sources change.
need_package() (
  need g++ python3-dev
  need_python "$1"
  take_turn build/wheel.lock
  local wheels=$root/build/wheels
  if [[ ! -e $wheels/built ]] || package_changed_since "$wheels/built"; then
    step "Building the package"
    rm -rf "$wheels" && mkdir "$wheels" && touch "$wheels/begun"
    # With the default build's compiler, flags and depth of folder, ccache has its kernels.
    CXX=${CXX:-c++} "$venv/bin/pip" wheel --quiet --no-deps --wheel-dir "$wheels" \
      -Cbuild-dir="$root/build/wheel" -Ccmake.define.LANEWISE_WERROR="${CI:-OFF}" \
      -Ccmake.define.LANEWISE_DOWNLOADS="$root/build/downloads" .
    mv "$wheels/begun" "$wheels/built"
  fi
  [[ ! $venv/.package -nt $wheels/built ]] || return 0
  step "Installing the package"
  "$venv/bin/pip" uninstall --quiet --quiet --yes lanewise
  "$venv/bin/pip" install --quiet "$wheels"/*.whl
  touch "$venv/.package"
)

# The ISAs that this CPU may run, as CMake's list. An empty list means all.
cpu_isas() {
  grep -qsw sse2 /proc/cpuinfo || return 0
  local level
  printf portable
  for level in avx2:avx2 avx_vnni:avx2_vnni avx512f:avx512 avx512_vnni:avx512_dot \
    avx512_vbmi2:avx512_vnni avx512_bf16:avx512_bf16 amx_int8:amx; do
    if grep -qw "${level%:*}" /proc/cpuinfo; then printf ';%s' "${level#*:}"; fi
  done
}

# Sanitized kernels are slow to compile, so this leaves out those that could not run. CI stops at
# AVX2, since AVX-512's large tiles would add ten minutes.
sanitized_isas() {
  if [[ -n ${CI:-} ]]; then cpu_isas | cut -d ';' -f 1,2; else cpu_isas; fi
}

# usage: configure PRESET [CMAKE_OPTION...]
configure() (
  local packages=(g++ cmake ninja-build pkg-config ca-certificates libgtest-dev libtbb-dev
    libbenchmark-dev libboost-dev libcli11-dev nlohmann-json3-dev libstb-dev libdlpack-dev
    libmpfr-dev)
  case $1 in
    gcc) packages+=(g++-12) ;;
    clang) packages+=(clang-22 libboost-context-dev) ;;
    sanitize | fuzz | thread) packages+=(clang-22 libclang-rt-22-dev libboost-context-dev) ;;
    aarch64 | riscv64) packages+=(clang-22 googletest qemu-user "g++-$1-linux-gnu") ;;
    macos-*) packages+=(clang-22 lld-22 llvm-22) ;;
    wasm*) packages+=(googletest) ;;
    windows) packages+=(clang-22 lld-22 googletest g++-mingw-w64-x86-64-posix) ;;
  esac
  # CMake fetches Highway with one of these, or else through Python.
  has_command micromamba || has_command mamba || has_command conda || packages+=(python3-venv)
  [[ -z ${CI:-} ]] || packages+=(ccache)
  need "${packages[@]}"
  use_ccache
  take_turn "build/$1.lock"

  # `run` sets `cpu_only`, which spares a new folder the ISAs that this CPU lacks. The next command
  # that needs the folder adds them, and keeps the kernels that are built.
  local folder=build/$1
  if [[ -n ${cpu_only:-} && ! -e $folder/build.ninja ]]; then
    mkdir -p "$folder" && touch "$folder/cpu-only"
    set -- "$@" "-DLANEWISE_ISAS=$(cpu_isas)"
  elif [[ -z ${cpu_only:-} && -e $folder/cpu-only ]]; then
    set -- "$@" -DLANEWISE_ISAS=
  fi
  if [[ $1 == default && -n ${LANEWISE_CUDA:-} ]] &&
    ! grep -qsx "LANEWISE_CUDA:STRING=$LANEWISE_CUDA" "$folder/CMakeCache.txt"; then
    set -- "$@" "-DLANEWISE_CUDA=$LANEWISE_CUDA"
  fi
  [[ ! -e $folder/build.ninja || $# -gt 1 ]] || return 0
  step "Configuring $1"
  if [[ $1 == sanitize || $1 == fuzz ]]; then set -- "$@" "-DLANEWISE_ISAS=$(sanitized_isas)"; fi
  cmake --preset "$@" >&2
  [[ -n ${cpu_only:-} ]] || rm -f "$folder/cpu-only"
)

# usage: build PRESET [TARGET...]
build() (
  configure "$1"
  take_turn "build/$1.lock"
  step "Building $1"
  ninja -C "build/$1" -j "$(cores)" "${@:2}" >&2
)
