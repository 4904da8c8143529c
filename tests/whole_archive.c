#include <lanewise/lanewise.h>
#include <stdio.h>

int main(void) {
  float values[] = {3, 3, 3, 3};
  const int64_t shape[] = {4};
  const lw_tensor x = lw_dense_tensor(values, LW_F32, 1, shape);
  if (lw_softmax(NULL, &x, &x, NULL) != LW_OK || values[3] != 0.25f) {
    printf("softmax from C FAILED: %g %s\n", values[3], lw_last_error());
    return 1;
  }
  puts("A C program links the whole library without the C++ runtime, and runs.");
  return 0;
}
