// `lanewise verify`, without the rest of the command, which takes far longer to compile.
#include <cstdio>

#include "support/verify.h"

int main() {
  int failed = 0;
  for (const auto& verify_case : lanewise::support::VerifyCases()) {
    const auto verdict = lanewise::support::Verify(verify_case, "portable");
    if (!verdict.ok) std::printf("%s: %s\n", verify_case.op.data(), verdict.fault.c_str());
    failed += verdict.ok ? 0 : 1;
  }
  std::printf("%d failed\n", failed);
  return failed == 0 ? 0 : 1;
}
