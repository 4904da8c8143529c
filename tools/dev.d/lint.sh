# shellcheck shell=bash disable=SC2154
# For tools/dev: formatters and linters.

sources() { git ls-files -z --cached --others --exclude-standard "$@"; }

dev_lint() {
  need git clang-format-22 clang-tidy-22 shellcheck python3-dev libxnnpack-dev \
    libpthreadpool-dev libxsmm-dev libclang-rt-22-dev
  need_python lint
  local cpp=('*.h' '*.hpp' '*.c' '*.cc' '*.cu')
  if [[ ${1:-} == --fix ]]; then
    sources "${cpp[@]}" | xargs -0 clang-format-22 -i
    "$venv/bin/ruff" check --quiet --fix-only
    "$venv/bin/ruff" format --quiet
    return
  fi

  step "Formatting, Python, shell and includes"
  sources "${cpp[@]}" | xargs -0 clang-format-22 --dry-run --Werror
  "$venv/bin/ruff" format --check
  "$venv/bin/ruff" check
  "$venv/bin/mypy"
  sources '*.sh' tools/dev .ci/run | xargs -0 shellcheck --external-sources
  "$venv/bin/python" tools/check_includes.py
  "$venv/bin/python" -m tools.faults --check

  configure clang -DLANEWISE_BENCH_PEERS=ON -DLANEWISE_BUILD_PYTHON=ON -DLANEWISE_CUDA=SHIM \
    -DLANEWISE_BUILD_ONNXRUNTIME=ON -DLANEWISE_BUILD_GGML=ON -DLANEWISE_BUILD_FUZZERS=ON \
    "-DPython_EXECUTABLE=$venv/bin/python"
  step "The frozen API"
  "$venv/bin/python" -m tools.check_api build/clang
  step "clang-tidy"
  "$venv/bin/python" tools/tidy.py build/clang
  # These kernels have sources, or large parts, that x86 never compiles.
  local arch own='kernels/tile_(outer_(sme2|neon_i8mm|rvv)|typed_neon_i8mm)\.cc'
  for arch in aarch64 riscv64; do
    configure "$arch"
    run-clang-tidy-22 -quiet -hide-progress -p "build/$arch" "$own"
  done
}
