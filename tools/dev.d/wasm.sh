# shellcheck shell=bash disable=SC2154
# For tools/dev: WebAssembly, under node and in a browser.

# usage: build_web [TARGET...]. The page is left in build/web.
build_web() {
  need_conda emscripten emscripten=4.0.9
  export PATH=$downloads/emscripten/bin:$PATH
  build wasm codec_page "$@"
  build wasm-plain codec_page
}

dev_wasm() {
  case ${1:-} in
    test)
      need chromium
      need_python browser
      build_web lanewise_tests
      build default codec
      step "Testing under node and in Chromium"
      "$venv/bin/pytest" -q tests/wasm "${@:2}"
      ;;
    serve)
      build_web
      python3 -m http.server --bind 127.0.0.1 --directory build/web "${@:2}"
      ;;
    info | verify | bench)
      build_web lanewise_cli
      (cd "$caller" && node "$root/build/wasm/bin/lanewise.js" "$@")
      ;;
    *) fail "wasm needs test or serve; or info, verify or bench, for the command under node" ;;
  esac
}
