# shellcheck shell=bash disable=SC2154
# For tools/dev: the Windows build, under Wine.

under_wine() { wine "build/windows/bin/$1.exe" "${@:2}"; }

dev_windows() {
  (($# == 0)) || fail "windows takes no arguments"
  [[ $(uname -m) == x86_64 ]] || fail "windows needs an x86-64 machine, since Wine emulates no CPU"
  need wine wine64
  build windows lanewise_cli lanewise_tests lanewise_from_c

  # The overrides keep a new prefix from asking for .NET and a browser, and from adding menus.
  export WINEPREFIX=$root/build/wine WINEDEBUG=-all
  export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
  trap 'wineserver --wait' EXIT
  step "Checking the recorded digests under Wine"
  under_wine lanewise info
  under_wine lanewise verify
  step "Testing the calls to Windows"
  under_wine lanewise_from_c
  under_wine lanewise_tests --gtest_brief=1
  under_wine lanewise bench gemm/64x64x64 --threads 1,2 --rounds 1
}
