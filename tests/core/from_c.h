#pragma once

#include "lanewise/lanewise.h"

LW_BEGIN_C

struct Initialisers {
  lw_device_options device;
  lw_device_info info;
  lw_borrow_options borrow;
  lw_elementwise_options elementwise;
  lw_softmax_options softmax;
  lw_layer_norm_options layer_norm;
  lw_rms_norm_options rms_norm;
  lw_open_options open;
  lw_quantize_linear_options quantize;
  lw_gemm_options gemm;
  lw_packed_info packed;
  lw_weight_options weights;
  lw_filter_options filter;
  lw_conv2d_options conv2d;
  lw_rans_model rans_model;
  lw_rans_options rans;
  lw_rans_info rans_info;
  lw_cuda_options cuda;
  lw_attention_options attention;
  lw_pack_options pack;
  lw_dequantize_options dequantize;
  lw_report report;
};

void GetInitialisersFromC(struct Initialisers* out);
lw_status SoftmaxFromC(float* values, int64_t rows, int64_t length);

LW_END_C
