// Turns ggml's mask over cells into lists of keys in their sequences' order, as `lw_attention`
// takes them. A key's place in its list is its position, less a multiple of the library's block. So
// a query's bits do not depend on its batch, on other sequences, or on where the cache put its
// keys.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "cells.h"
#include "host.h"

namespace lanewise::ggml {

/// Consecutive queries of one slice of the batch, and their keys.
struct KeyList {
  int64_t slice, first_query, queries;
  std::vector<int32_t> slots;
  bool is_one_run;  // The slots follow each other.
  /// f16 [queries, slots]; or empty if the queries are plainly causal.
  std::vector<uint16_t> mask;
};

/// `mask` is f16 [queries, columns]. Each column is the cache's slot that `rows` names, where a
/// negative one is padding; or if that is empty, its own. Adds the slice's lists to `lists`.
void ListKeys(int64_t slice, const Tensor& mask, std::span<const int32_t> rows,
              const std::function<Stamp(int32_t slot)>& stamp_of, std::vector<KeyList>& lists);

}  // namespace lanewise::ggml
