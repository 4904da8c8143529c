# shellcheck shell=bash disable=SC2154
# For tools/dev: the check of the kernels' hot loops.

dev_loops() {
  local preset
  need llvm-22 python3
  if [[ ! " $* " =~ \ (--build|--help|-h)[\ =] ]]; then
    for preset in aarch64 riscv64 default; do build "$preset" lanewise; done
    step "Modelling the hot loops"
  fi
  (cd "$caller" && PYTHONPATH=$root python3 -m tools.loops "$@")
}
