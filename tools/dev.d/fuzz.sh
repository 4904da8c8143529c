# shellcheck shell=bash
# For tools/dev: the fuzzers. Each keeps its corpus, its log and any failing input in build/fuzz.

# usage: fuzz_one SECONDS NAME
fuzz_one() {
  local folder=build/fuzz/$2 status=0
  mkdir -p "$folder/corpus"
  "build/fuzz/bin/lanewise_fuzz_$2" "$folder/corpus" -artifact_prefix="$folder/" -max_len=512 \
    -len_control=0 -timeout=60 -max_total_time="$1" &>"$folder/log" || status=$?
  if ((status == 0)); then
    echo "$2: $(tail -n 1 "$folder/log")"
  else
    grep -v '^#[0-9]' "$folder/log" | tail -n 60
    echo "$2 FAILED. To repeat it, give build/fuzz/bin/lanewise_fuzz_$2 the file named above."
  fi
  return $((status != 0))
}

dev_fuzz() {
  local seconds=${1:-600} name names=("${@:2}")
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "fuzz needs a number of seconds, not '$seconds'"
  ((${#names[@]})) || names=(ops rans weights)
  for name in "${names[@]}"; do
    [[ $name =~ ^(ops|rans|weights)$ ]] || fail "'$name' is not ops, rans or weights"
  done
  build fuzz "${names[@]/#/lanewise_fuzz_}"
  step "Fuzzing ${names[*]} for $seconds s each"
  export -f fuzz_one
  printf '%s\n' "${names[@]}" | xargs -n 1 -P "$(cores)" bash -c 'fuzz_one "$@"' _ "$seconds"
}
