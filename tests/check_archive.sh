#!/usr/bin/env bash
# usage: check_archive.sh NM ARCHIVE
# Checks, from its symbols, that the static library is safe to link into anything.
set -euo pipefail
symbols=$("$1" --print-file-name "$2" 2>/dev/null)
failed=0

refuse() {
  if [[ -n $2 ]]; then
    printf '%s:\n%s\n' "$1" "$2"
    failed=1
  fi
}
matching() { grep -E "$@" || true; }

grep -q ' T lw_softmax$' <<<"$symbols" || refuse "not the library" "$2"

refuse "static initialisers" "$(matching '_GLOBAL__sub_I|__cxa_atexit' <<<"$symbols")"

allowed='aligned_alloc|free|getenv|getauxval|prctl|sysconf|pthread_once|fopen|fgets|fclose'
allowed+='|mem(cpy|move|set|cmp)|bcmp|str(cmp|len)|(__isoc23_)?strtoul|v?snprintf|fmaf?'
allowed+='|open|write|fsync|close|fstat|statfs|readlink|rename|unlink|getpid|strrchr|strerror'
allowed+='|pwrite|posix_fallocate|ftruncate|fchown|fchmod|f(list|get|set|remove)xattr'
allowed+='|sig(emptyset|addset|ismember|timedwait)|pthread_sigmask|getrlimit'
allowed+='|__errno_location|__(open_2|readlink_chk|fxstat)'
allowed+='|__(v?snprintf|memcpy|memset|fgets)_chk|__stack_chk_(fail|guard)|__tls_get_addr'
allowed+='|__popcountdi2'
allowed+='|__aarch64_[a-z0-9_]+|_GLOBAL_OFFSET_TABLE_'
refuse "calls outside a short list of C functions that neither print, abort nor throw" \
  "$(matching ' U ' <<<"$symbols" | matching -v " U (($allowed)\$|lw_|.*lw_internal)")"

refuse "symbols that could clash with the host's" \
  "$(matching ' [TDBR] ' <<<"$symbols" | matching -v ' (lw_|.*lw_internal)')"

# The linker keeps one copy of an inline function. If that copy came from a wide ISA's object, it
# would crash older CPUs, so every such function must carry its ISA in its name.
for isa in $(matching -o 'kBuild_[a-z0-9_]+E' <<<"$symbols" | sed 's/kBuild_//; s/E$//' | sort -u); do
  refuse "inline functions that $isa shares with other ISAs" \
    "$(matching "_$isa\.cc\.o:.* [WVu] " <<<"$symbols" | matching -v " [WVu] .*$isa")"
done
exit $failed
