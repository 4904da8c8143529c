# shellcheck shell=bash disable=SC2154
# For tools/dev: the tests on emulated CPUs.

# Architecture, qemu's CPU, the ISAs that must be detected, and those that get the op tests.
# `lanewise verify` checks the recorded digests on all that are detected, or on those in a last
# column. CPUs whose kernels other lines test get only the tests of dispatch and of the vector
# vocabulary. With --quick, so do all but those marked "outer", which also get the tests of SME and
# i8mm, and "sample", which get every matrix kernel's.
cross_cpus() {
  local sve='sve_i8mm sve2 sve neon_i8mm neon_dot neon portable'
  cat <<END
aarch64|max,sme-default-vector-length=64|sme2 sme $sve|sme2|sample|sme2
aarch64|max,sme-default-vector-length=16|sme2 sme $sve|sme2 sme|outer|sme
aarch64|max,sme-default-vector-length=256|sme2 sme $sve|sme2|outer|sme2
aarch64|max,sme=off,sve-default-vector-length=16|$sve|sve2|sample
aarch64|max,sme=off,sve-default-vector-length=32|$sve|sve_i8mm neon_i8mm|outer|sve_i8mm,sve2
aarch64|max,sme=off,sve-default-vector-length=256|$sve|sve_i8mm sve||sve_i8mm,sve2
aarch64|a64fx|sve neon portable|
aarch64|neoverse-n1|neon_dot neon portable|neon_dot|sample
aarch64|cortex-a53|neon portable|neon|sample
riscv64|rv64,v=true,vext_spec=v1.0,vlen=128|rvv portable|rvv|sample
riscv64|rv64,v=true,vext_spec=v1.0,vlen=256|rvv portable|rvv_zvfh|outer
riscv64|rv64,v=true,vext_spec=v1.0,vlen=1024|rvv portable|rvv
riscv64|rv64|portable|
x86_64|Haswell,check=off|avx2 portable|avx2
x86_64|Nehalem,check=off|portable|portable
END
}

# CPUs that have most of what an ISA needs, and the ISAs that they are left with. Without XSAVE, the
# operating system keeps no wide registers. Last come Hygon and Zhaoxin's two vendor names, which
# must not matter. Other lines test those ISAs, so these only detect them.
partial_cpus() {
  cat <<'END'
aarch64|max,sme=off,sve-default-vector-length=48|neon_i8mm neon_dot neon portable
x86_64|Haswell,check=off,-xsave|portable
x86_64|Haswell,check=off,-fma|portable
x86_64|Haswell,check=off,-f16c|portable
x86_64|Haswell,check=off,-avx2|portable
x86_64|Haswell,check=off,-avx|portable
x86_64|Haswell,check=off,level=6|portable
x86_64|Dhyana,check=off|avx2 portable
x86_64|Haswell,check=off,vendor=CentaurHauls,family=7|avx2 portable
x86_64|Haswell,check=off,vendor=  Shanghai  ,family=7|avx2 portable
END
}

detect_on_partial_cpus() {
  local arch cpu detected info
  while IFS='|' read -r arch cpu detected; do
    [[ $arch == "$1" ]] || continue
    info=$(env -u LANEWISE_MAX_ISA "qemu-$arch" -cpu "$cpu" \
      "build/${arch/x86_64/default}/bin/lanewise" info)
    grep -qx "isas *$detected" <<<"$info" || fail "$arch $cpu should have only: $detected"
    [[ $arch != x86_64 ]] || grep -q 'L1 [0-9]* KiB, L2 [0-9]* KiB' <<<"$info" ||
      fail "$cpu has no cache sizes"
  done < <(partial_cpus)
}

# Debian's qemu computes SME's integer products wrongly, and lacks SME2.
new_qemu=$downloads/qemu
need_new_qemu() {
  [[ $(uname -m) == x86_64 ]] || fail "the emulator for SME is packaged only for x86-64"
  need_conda qemu qemu-execve-aarch64=10.2
}

# Apple's CPUs have SVE's instructions only in streaming mode, which no emulator can show.
check_streaming() {
  local object
  for object in build/aarch64/src/CMakeFiles/lanewise.dir/__/generated/kernels/*_sme*.o; do
    aarch64-linux-gnu-objdump -dC --no-show-raw-insn "$object" | awk '
      /^[0-9a-f]+ </ { streams = /::streaming::/; name = $0; next }
      !streams && /[ \t{][zp][0-9]+[.,\/]|\t(cnt[bhwd]|(add|rd)vl|addpl|\.inst)\t/ { print name, $0; bad = 1 }
      END { exit bad }' || fail "$object has SVE outside streaming mode"
  done
}

# Takes one line of `cross_cpus`. Prints one line, or everything if something fails.
cross_one() {
  local arch cpu detected tested sample verified log
  IFS='|' read -r arch cpu detected tested sample verified <<<"$1"
  local programs=build/${arch/x86_64/default}/bin qemu=("qemu-$arch" -cpu "$cpu")
  # Without FA64, what streaming mode lacks traps.
  [[ $cpu != *sme-default* ]] || qemu=("$new_qemu/bin/qemu-execve-$arch" -cpu "$cpu,sme_fa64=off")
  # Debian's qemu runs these conversions, but cannot announce them.
  [[ $tested != rvv_zvfh ]] || export LANEWISE_TEST_EMULATED=$tested
  local filter='Dispatch.*:Vocabulary.*'
  if [[ -n $tested && -z $quick ]]; then
    filter='-*AtScale.*:Guest.ServesMany*'
  elif [[ $sample == outer ]]; then
    filter+=':Outer.*'
  elif [[ -n $sample ]]; then
    filter+=':Outer.*:*Gemm*:Conv*:Attention*:LearnedCodec.*-*AtScale.*'
  fi
  unset LANEWISE_MAX_ISA
  if log=$(
    exec 2>&1
    info=$("${qemu[@]}" "$programs/lanewise" info) && echo "$info" &&
      grep -qx "isas *$detected" <<<"$info" &&
      "${qemu[@]}" "$programs/lanewise" verify ${verified:+--isa "$verified"} &&
      "${qemu[@]}" "$programs/codec" decode "$images/image.coded" "$images/$$.png" &&
      cmp "$images/image.png" "$images/$$.png" &&
      LANEWISE_TEST_ISAS=${tested:-$detected} "${qemu[@]}" "$programs/lanewise_tests" \
        --gtest_brief=1 --gtest_filter="$filter"
  ); then
    printf '%-8s %-37s recorded digests on %s; the codec agrees%s (%s s)\n' "$arch" "$cpu" "${verified:-$detected}" \
      "$(sed -n 's/^\[  PASSED  \] \(.*\)\./; \1 passed/p' <<<"$log")" "$SECONDS"
  else
    printf '%s\n%s %s FAILED; it should have: %s\n' "$log" "$arch" "$cpu" "$detected"
    return 1
  fi
}

# Encodes a small image on this machine, for each emulated CPU to decode.
encode_image() {
  build default codec lanewise_cli
  images=$(mktemp -d build/cross-XXXX)
  export images
  trap 'rm -rf "$images"' EXIT
  { printf 'P6 24 20 255\n' && head -c 1440 LICENSE; } >"$images/image.ppm"
  build/default/bin/codec encode "$images/image.ppm" "$images/image.coded"
  build/default/bin/codec decode "$images/image.coded" "$images/image.png"
}

# The benchmark's own output must match this machine's too.
bench_on_emulator() {
  local cpu isas shape=gemm/7x9x11 json=$images/$1.json
  IFS='|' read -r _ cpu isas _ < <(cross_cpus | grep -v sme-default | grep -m 1 "^$1|")
  "qemu-$1" -cpu "$cpu" "build/$1/bin/lanewise" bench "$shape" --isa "${isas%% *}" --rounds 1 \
    --json "$json" | tail -n 1
  build/default/bin/lanewise bench "$shape" --rounds 1 --json "$json.native" &>/dev/null
  grep -qF "$(grep -m 1 output_digest "$json.native")" "$json" || fail "$shape differs on $1"
}

dev_board() {
  [[ ${1:-} =~ ^(aarch64|riscv64|x86_64)$ ]] || fail "board needs aarch64, riscv64 or x86_64"
  build "$1" lanewise_cli
  echo "Copy $root/build/$1/bin/lanewise to the machine, and run:"
  echo "./lanewise verify && ./lanewise bench --json board.json"
}

dev_cross() {
  export quick=''
  if [[ ${1:-} == --quick ]]; then quick=true && shift; fi
  local arch arches=("$@")
  if (($# == 0)); then
    arches=(aarch64 riscv64)
    # These run the native build.
    if [[ $(uname -m) == x86_64 ]]; then arches+=(x86_64); fi
  fi
  need qemu-user
  for arch in "${arches[@]}"; do
    cross_cpus | grep "^$arch|" >/dev/null || fail "$arch is not aarch64, riscv64 or x86_64"
    build "${arch/x86_64/default}" lanewise_tests lanewise_cli codec
  done
  if [[ " ${arches[*]} " == *" aarch64 "* ]]; then check_streaming && need_new_qemu; fi
  encode_image
  step "Testing on emulated CPUs"
  for arch in "${arches[@]}"; do detect_on_partial_cpus "$arch"; done
  export -f cross_one
  export new_qemu
  # shellcheck disable=SC2016
  for arch in "${arches[@]}"; do cross_cpus | grep "^$arch|"; done |
    xargs -d '\n' -n 1 -P "$(cores)" bash -c 'cross_one "$0"'
  for arch in "${arches[@]}"; do [[ $arch == x86_64 ]] || bench_on_emulator "$arch"; done
}
