// Telling the user, once, what leaves the promise of the same bits.
#pragma once

#include "host.h"

namespace lanewise::ggml {

/// Notes a node that stays with ggml, unless all that it does is move elements.
void NoteRefusal(const ggml_tensor* node);

/// Notes anything else that voids the promise.
void NoteCause(const char* cause);

/// Logs those that have not been logged yet, in one line.
void ReportRefusals();

}  // namespace lanewise::ggml
