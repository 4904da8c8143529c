// What computes graphs. Each of the host's contexts has one.
#pragma once

#include "host.h"

namespace lanewise::ggml {

/// Null on failure.
ggml_backend_t MakeBackend(ggml_backend_dev_t device);

void SetThreads(ggml_backend_t backend, int threads);
void SetAbortCallback(ggml_backend_t backend, ggml_abort_callback callback, void* context);

}  // namespace lanewise::ggml
