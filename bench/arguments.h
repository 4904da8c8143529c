// The command line of `lanewise bench`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "case.h"
#include "measure.h"

namespace lanewise::bench {

struct Request {
  Group group;
  /// What a message about it starts with. Nothing if the user did not give its shape.
  std::optional<std::string> origin;
};

struct Arguments {
  std::vector<Request> requests;
  std::vector<std::string> isas;
  std::vector<size_t> threads;
  Effort effort;
  std::string json;
};

/// Nothing if it has printed what was asked for. Throws `Misuse`.
std::optional<Arguments> ParseArguments(int argc, char** argv);

}  // namespace lanewise::bench
