# shellcheck shell=bash disable=SC2154
# For tools/dev: the stages that time everything beside its peers, and the page that shows them.

stages=(gemm everyday tasks low-bit rows math specialists rans attention vit onnxruntime gguf language llama images codecs calls compilers)
measurements=$root/build/bench/performance

performance_usage() {
  cat <<END
usage: tools/dev performance [--rounds=N] [--isa=ISA] [STAGE...]

With no stage it runs them all, in this order. Each keeps its JSON in build/bench/performance.
Native peers are timed on AVX2 and on the best ISA, or on the one that --isa names.

  gemm        every kind of GEMM beside native peers
  gguf        GGUF's formats beside ggml
  language    rotary embedding, gates, top-k, experts and Q8_0 beside ggml
  everyday    awkward shapes and layouts beside NumPy and PyTorch
  tasks       each op's work and tasks for 64 threads
  low-bit rows math rans attention images
              those families, beside native peers and Python's
  specialists Bessel functions beside SciPy, and RaBitQ beside faiss
  codecs vit onnxruntime llama
              whole models
  calls       the cost of a call, from C and from Python
  compilers   the g++ build beside the clang build
  targets     judge the stages that have run by bench/performance/targets.py
  write       put the stages that have run into docs/performance.md and the README
END
}

# usage: native THREADS PATTERN, which chooses among the lines of `lanewise bench --list`
native() {
  local isa ops
  build_peers
  mapfile -t ops < <(program lanewise bench --list | grep -E "$2" | cut -d ' ' -f 1)
  for isa in ${only_isa:-$(peer_isas)}; do
    program lanewise_bench_peers --isa "$isa" --threads "$1" --rounds "${rounds:-5}" \
      --json "$out.native.$isa.json" "${ops[@]}"
  done
}

# Each stage writes files named $out.*.json. `flags` are for a program other than the native one.
measure() {
  local flags=(${rounds:+--rounds "$rounds"} --json "$out.other.json")
  case $1 in
    gemm) native 1,2 '^gemm( |_[bfinpqt])' ;;
    gguf) native 1,2 ^gemm_gguf ;;
    language) native 1,2 '^(rope|swiglu|geglu|top_k|gemm_experts|quantize_q8_0)' ;;
    everyday) dev_frameworks ^everyday/ --threads 1,2 "${flags[@]}" ;;
    tasks) dev_tasks --quick --isa "$(best_isa)" "${flags[@]}" ;;
    low-bit) native 1,2 '^conv2d ' ;;&
    rows) native 1,2 'softmax|logsumexp|_norm|_linear' ;;&
    attention) native 1,2 attention ;;&
    images) native 1,2 '^conv(2d_|_transpose)' ;;&
    low-bit | rows | attention | images) dev_frameworks "^$1/" --threads 1,2 "${flags[@]}" ;;
    math) native 1 ' count  ' ;; # Only they have that one size.
    specialists) need_package specialists && python_module bench.specialists "${flags[@]}" ;;
    rans) native 1 ^rans ;;&
    rans) dev_compressai bench "${flags[@]}" ;;
    codecs) dev_codecs "${flags[@]}" ;;
    vit) dev_vit-check bench "${flags[@]}" ;;
    onnxruntime) dev_onnxruntime bench "${flags[@]}" ;;
    llama) dev_llama bench "${flags[@]}" ;;
    calls)
      build default lanewise_benchmarks
      need_package bench
      python_module bench.call_cost "$root/build/default/bin/lanewise_benchmarks" "${flags[@]}"
      ;;
    compilers)
      build clang lanewise_cli
      python3 -m bench.compilers build/{default,clang}/bin/lanewise "$(best_isa)" "${flags[@]}"
      ;;
  esac
}

describe_run() {
  local core family
  # A family that has no tuning takes the compiler's name for it.
  core=$(g++ -march=native -Q --help=target | awk '$1 == "-march=" { print $2 }') || true
  family=$(program lanewise info | sed -n 's/^tuning *//p')
  echo "cpu ${family/generic/${core:-generic}}"
  printf 'machine %s: %s cores' "$(program lanewise info | sed -n 's/^cpu *//p')" "$(cores)"
  ! grep -qw hypervisor /proc/cpuinfo || printf ' of a virtual machine'
  printf '\ncompiler %s\n' "$(program lanewise info | sed -n 's/^compiler *//p')"
  echo "commit $(git describe --always --dirty --exclude='*' 2>/dev/null || echo unknown)"
  date -u +'date %F'
}

dev_performance() {
  local rounds='' only_isa='' stage out options=() failed=()
  while [[ ${1:-} == --rounds=* || ${1:-} == --isa=* ]]; do
    if [[ $1 == --isa=* ]]; then only_isa=${1#*=}; else rounds=${1#*=}; fi
    options+=("$1") && shift
  done
  if [[ ${1:-} == --help || ${1:-} == -h ]]; then performance_usage && return; fi
  for stage; do
    [[ " ${stages[*]} targets write " == *" $stage "* ]] ||
      fail "there is no stage '$stage'; the stages are: ${stages[*]} targets write"
  done
  if (($# == 0)); then
    # One stage that fails does not cost the others.
    for stage in "${stages[@]}" targets write; do
      "$root/tools/dev" performance "${options[@]}" "$stage" || failed+=("$stage")
    done
    ((${#failed[@]} == 0)) || fail "these stages failed: ${failed[*]}"
  fi
  for stage; do
    case $stage in
      write | targets) need_python report ;;&
      write) python_module bench.performance "$measurements" ;;&
      targets) python_module bench.performance "$measurements" --targets ;;&
      write | targets) continue ;;
    esac
    build default lanewise_cli
    step "Measuring $stage"
    out=$measurements/$stage
    mkdir -p "$measurements" && rm -f "$out".*
    measure "$stage"
    describe_run >"$out.run"
  done
}
