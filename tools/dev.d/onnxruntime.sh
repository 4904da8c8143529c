# shellcheck shell=bash disable=SC2154
# For tools/dev: the plug-in for ONNX Runtime.

# usage: build_strict_runner PRESET ARCH. The runtime is PyPI's, in the version that Python has.
build_strict_runner() {
  local version wheel=build/$1/wheel
  configure "$1" -DLANEWISE_BUILD_ONNXRUNTIME=ON
  build "$1" lanewise_onnxruntime run_strictly
  version=$("$venv/bin/python" -c 'import onnxruntime; print(onnxruntime.__version__)')
  [[ ! -d $wheel/onnxruntime-$version.dist-info ]] || return 0
  rm -rf "$wheel"
  "$venv/bin/pip" install --quiet --no-deps --platform "manylinux_2_28_$2" --target "$wheel" \
    "onnxruntime==$version"
}

dev_onnxruntime() {
  case ${1:-} in
    bench)
      need_package onnx-models
      python_module bench.sessions "${@:2}"
      ;;
    models)
      [[ $(uname -m) == x86_64 ]] || fail "onnxruntime models needs an x86-64 machine"
      need qemu-user
      need_package onnx-models
      build_strict_runner default x86_64
      build_strict_runner aarch64 aarch64
      LANEWISE_BUILDS=$root/build "$venv/bin/pytest" -q tests/onnx_models "${@:2}"
      ;;
    *)
      need_package onnxruntime
      "$venv/bin/pytest" -q tests/onnxruntime "$@"
      ;;
  esac
}
