// The C interface, compiled as C.
#include "core/from_c.h"

void GetInitialisersFromC(struct Initialisers* out) {
  const struct Initialisers all = {LW_DEVICE_OPTIONS_INIT,
                                   LW_DEVICE_INFO_INIT,
                                   LW_BORROW_OPTIONS_INIT,
                                   LW_ELEMENTWISE_OPTIONS_INIT,
                                   LW_SOFTMAX_OPTIONS_INIT,
                                   LW_LAYER_NORM_OPTIONS_INIT,
                                   LW_RMS_NORM_OPTIONS_INIT,
                                   LW_OPEN_OPTIONS_INIT,
                                   LW_QUANTIZE_LINEAR_OPTIONS_INIT,
                                   LW_GEMM_OPTIONS_INIT,
                                   LW_PACKED_INFO_INIT,
                                   LW_WEIGHT_OPTIONS_INIT,
                                   LW_FILTER_OPTIONS_INIT,
                                   LW_CONV2D_OPTIONS_INIT,
                                   LW_RANS_MODEL_INIT,
                                   LW_RANS_OPTIONS_INIT,
                                   LW_RANS_INFO_INIT,
                                   LW_CUDA_OPTIONS_INIT,
                                   LW_ATTENTION_OPTIONS_INIT,
                                   LW_PACK_OPTIONS_INIT,
                                   LW_DEQUANTIZE_OPTIONS_INIT,
                                   LW_REPORT_INIT};
  *out = all;
}

lw_status SoftmaxFromC(float* values, int64_t rows, int64_t length) {
  const int64_t shape[] = {rows, length};
  const lw_tensor x = lw_dense_tensor(values, LW_F32, 2, shape);
  lw_device* device = NULL;
  lw_status status = lw_device_create(NULL, &device);
  if (status == LW_OK) status = lw_softmax(device, &x, &x, NULL);
  lw_device_destroy(device);
  return status;
}
