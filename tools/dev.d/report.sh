# shellcheck shell=bash disable=SC2154
# For tools/dev: one page from benchmark files, or the changes between two.

dev_report() {
  need_python report
  (cd "$caller" && PYTHONPATH=$root "$venv/bin/python" -m bench.report "$@")
}
