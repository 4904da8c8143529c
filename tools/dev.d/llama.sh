# shellcheck shell=bash disable=SC2154
# For tools/dev: the back end for llama.cpp.

llama_source=$root/build/downloads/llama.cpp
llama_backend=$root/build/default/integrations/ggml/libggml-lanewise.so
llama_models=$root/build/downloads/smollm2

fetch_llama() {
  need cmake python3-venv ca-certificates
  mkdir -p "$root/build/downloads"
  cmake "-DLANEWISE_DOWNLOADS=$root/build/downloads" -P "$root/cmake/llama.cmake" >&2
}

# usage: build_llama FOLDER OPTIMISATION TARGET... This builds llama.cpp as it is, for this CPU.
build_llama() (
  need g++ ninja-build
  fetch_llama
  take_turn "build/$1.lock"
  step "Building llama.cpp"
  [[ -e build/$1/build.ninja ]] || cmake -G Ninja -S "$llama_source" -B "build/$1" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_FLAGS_RELEASE="$2 -DNDEBUG" -DLLAMA_OPENSSL=OFF \
    -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_BUILD_EXAMPLES=OFF >&2
  ninja -C "build/$1" -j "$(cores)" "${@:3}" >&2
)

build_backend() {
  configure default -DLANEWISE_BUILD_GGML=ON
  build default lanewise_ggml "$@"
}

# Leaves f16.gguf and Q4_0.gguf in $llama_models.
need_smollm2() (
  [[ ! -e $llama_models/Q4_0.gguf ]] || return 0
  build_llama llama -O3 llama-quantize
  need_python llama-convert
  step "Fetching and converting SmolLM2"
  local folder
  folder=$("$venv/bin/python" -c 'import huggingface_hub as hub; print(hub.snapshot_download(
    "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.txt", "model.safetensors"]))')
  mkdir -p "$llama_models" && cd "$llama_models" || exit
  "$venv/bin/python" "$llama_source/convert_hf_to_gguf.py" "$folder" --outtype f16 --outfile f16.gguf >&2
  "$root/build/llama/bin/llama-quantize" f16.gguf partial.gguf Q4_0 >&2
  mv partial.gguf Q4_0.gguf
)

# usage: test_llama FOLDER PYTEST_ARGUMENT...
test_llama() {
  need_python llama-test
  LANEWISE_BUILDS=$root/build LANEWISE_LLAMA=$root/build/$1/bin "$venv/bin/pytest" -q "${@:2}"
}

dev_llama() {
  case ${1:-} in
    test)
      # Its made-up models are small, so the host need not be optimised.
      build_llama llama-quick -O0 llama
      build_backend llama_logits
      test_llama llama-quick tests/llama/test_models.py "${@:2}"
      ;;
    check)
      build_llama llama -O3 llama-server test-backend-ops
      build_backend llama_logits
      need_smollm2
      test_llama llama tests/llama/test_host.py "${@:2}"
      ;;
    bench)
      build_llama llama -O3 llama-bench llama-perplexity
      build_backend lanewise_cli
      need_ggml
      need_smollm2
      need_python report
      python_module bench.llama "$root/build" "$(best_isa)" "${@:2}"
      ;;
    *)
      build_llama llama -O3 llama-cli
      build_backend
      need_smollm2
      (cd "$caller" && GGML_BACKEND_PATH=$llama_backend "$root/build/llama/bin/llama-cli" \
        -dev LANEWISE -m "$llama_models/Q4_0.gguf" "$@")
      ;;
  esac
}
