// ONNX Runtime's interface, and the border where exceptions become its statuses.
#ifndef LANEWISE_ONNXRUNTIME_RUNTIME_H_
#define LANEWISE_ONNXRUNTIME_RUNTIME_H_

#define ORT_API_MANUAL_INIT  // The entry point is handed the table of functions.
#include <onnxruntime_cxx_api.h>

#include <exception>
#include <stdexcept>
#include <string>

#include "settings.h"

static_assert(ORT_API_VERSION >= 24, "the plug-in needs the headers of ONNX Runtime 1.24 or later");

namespace lanewise::ort {

/// The oldest runtime that has everything used here, whichever headers are.
inline constexpr uint32_t kApiVersion = 24;

inline OrtStatus* Failure(OrtErrorCode code, const char* cause) noexcept {
  const OrtApi& api = Ort::GetApi();
  try {
    return api.CreateStatus(code, (std::string(kName) + ": " + cause).c_str());
  } catch (const std::bad_alloc&) {
    return api.CreateStatus(code, cause);
  }
}

inline void Log(const OrtLogger* logger, OrtLoggingLevel level, const std::string& text) {
  ORT_CXX_LOG_NOEXCEPT(Ort::Logger(logger), level, (kName + (": " + text)).c_str());
}

/// Every function that the runtime calls does its work inside this.
template <class Body>
OrtStatus* Guard(const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Ort::Exception& error) {
    return Failure(error.GetOrtErrorCode(), error.what());
  } catch (const std::invalid_argument& error) {
    return Failure(ORT_INVALID_ARGUMENT, error.what());
  } catch (const std::exception& error) {
    return Failure(ORT_FAIL, error.what());
  }
}

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_RUNTIME_H_
