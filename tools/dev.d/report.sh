# shellcheck shell=bash
# For tools/dev: one page from benchmark files, or the changes between two.

dev_report() {
  need_python report
  python_module bench.report "$@"
}
