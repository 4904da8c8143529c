# shellcheck shell=bash disable=SC2154
# For tools/dev: the benchmark beside native peers.

# ggml has no package that is built for AVX. This builds its CPU back end, from llama.cpp's source,
# for this CPU and with both compilers, since either may be the faster.
need_ggml() (
  local folder=$root/build/downloads/ggml compiler
  [[ ! -e $folder/built ]] || return 0
  need g++ clang-22 cmake ninja-build
  fetch_llama
  take_turn build/ggml.lock
  step "Building ggml"
  mkdir -p "$folder" && cd "$folder" || exit
  cp -r "$llama_source/ggml/." .
  touch ggml.pc.in # A build without llama.cpp reads it, and the archive leaves it out.
  for compiler in gcc:g++ clang-22:clang++-22; do
    CC=${compiler%:*} CXX=${compiler#*:} cmake -G Ninja -B "${compiler%%[-:]*}" -DGGML_NATIVE=ON \
      -DGGML_LLAMAFILE=ON -DGGML_OPENMP=OFF -DGGML_BUILD_TESTS=OFF -DGGML_BUILD_EXAMPLES=OFF \
      -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON >&2
    ninja -C "${compiler%%[-:]*}" -j "$(cores)" ggml >&2
  done
  touch built
)

build_peers() {
  need libxnnpack-dev libpthreadpool-dev libxsmm-dev
  [[ $(uname -m) != x86_64 ]] || need_ggml # On Arm it sums in f16, which is other work.
  configure default -DLANEWISE_BENCH_PEERS=ON
  build default lanewise_bench_peers lanewise_cli
}

best_isa() { program lanewise info | sed -n 's/^devices *cpu, using //p'; }

# The ISAs that are timed beside peers: the best, and AVX2 if that is a wider one.
peer_isas() {
  local best
  best=$(best_isa)
  [[ $best != avx512* && $best != amx ]] || echo avx2
  echo "$best"
}

dev_bench() {
  build_peers
  if [[ " $* " =~ \ (--isa|--list|--help|-h)[\ =] ]]; then
    program lanewise_bench_peers "$@"
    return
  fi
  [[ " $* " != *" --json"* ]] || fail "--json needs --isa; without it, results go to build/bench"
  # Peers fix their ISA when they load, so each ISA needs a process.
  mkdir -p build/bench
  local isa
  for isa in $(peer_isas); do
    step "Timing $isa, for build/bench/$isa.json"
    program lanewise_bench_peers --isa "$isa" --json "$root/build/bench/$isa.json" "$@"
  done
}
