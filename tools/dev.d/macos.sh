# shellcheck shell=bash disable=SC2154
# For tools/dev: the builds for macOS. Nothing here can run them.

need_macos_headers() {
  [[ ! -e $downloads/macos/ziglang ]] || return 0
  need_python test
  "$venv/bin/pip" install --quiet --no-compile --target "$downloads/macos" 'ziglang==0.15.2' # Later stubs name an architecture that lld does not know.
}

# With --quick it links the whole library into a C program, and leaves out the command and x86's
# wider ISAs, which ask nothing of the system.
dev_macos() {
  local arch isas targets=()
  [[ $* == '' || $* == --quick ]] || fail "macos takes only --quick"
  (($# == 0)) || targets=(lanewise_from_c support/CMakeFiles/lanewise_support.dir/os_posix.cc.o)
  need_macos_headers
  for arch in arm64 x86_64; do
    isas=''
    [[ $arch$* != x86_64--quick ]] || isas=portable
    need_conda "libcxx-$arch" NO_DEPS PLATFORM "osx-${arch#x86_}" libcxx=16
    configure "macos-$arch" "-DLANEWISE_ISAS=$isas"
    build "macos-$arch" "${targets[@]}"
    llvm-objdump-22 --macho --private-header "build/macos-$arch/bin/lanewise_from_c" |
      grep -i "MH_MAGIC_64 *$arch .* EXECUTE" || fail "the program is not one for macOS on $arch"
  done
  echo "They are linked, but have not been run."
}
