// Counts what a warp's accesses would cost: sectors of global memory, and turns at shared memory's
// banks. Lanes run one after another, so a request is put together from each lane's n-th visit to
// one place in the code.
#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <vector>

namespace lanewise::shim {
namespace {

constexpr int kWarp = 32, kSectorBytes = 32, kBanks = 32;

struct Request {
  std::array<const char*, kWarp> addresses = {};  // Null for idle lanes.
  int bytes = 0;
  bool is_global = false;
};

struct Site {
  std::array<size_t, kWarp> visits = {};
  std::vector<Request> requests;
};

std::map<const void*, Site>& Sites() {
  static std::map<const void*, Site> sites;
  return sites;
}

/// The units of `size` bytes that lanes [first, end) touch.
std::set<uintptr_t> Touched(const Request& request, int first, int end, int size) {
  std::set<uintptr_t> units;
  for (int lane = first; lane < end; ++lane) {
    for (int i = 0; request.addresses[lane] != nullptr && i < request.bytes; i += size)
      units.insert(reinterpret_cast<uintptr_t>(request.addresses[lane] + i) / size);
  }
  return units;
}

void CountGlobal(const Request& request) {
  accesses.global_bytes += std::ssize(Touched(request, 0, kWarp, request.bytes)) * request.bytes;
  accesses.sector_bytes += std::ssize(Touched(request, 0, kWarp, kSectorBytes)) * kSectorBytes;
}

/// The banks serve a warp's words at once, half its pairs of words, or a quarter of its quads.
void CountShared(const Request& request) {
  const int together = kWarp * 4 / std::max(request.bytes, 4);
  for (int first = 0; first < kWarp; first += together) {
    int words[kBanks] = {};
    for (const uintptr_t word : Touched(request, first, first + together, 4))
      ++words[word % kBanks];
    const int turns = std::ranges::max(words);
    accesses.shared_turns += turns;
    accesses.conflicts += std::max(turns - 1, 0);
  }
}

}  // namespace

void RecordAccess(const void* address, int bytes) {
  Site& site = Sites()[__builtin_return_address(0)];
  const size_t visit = site.visits[threadIdx.x % kWarp]++;
  if (visit == site.requests.size())
    site.requests.push_back({.bytes = bytes, .is_global = IsDeviceMemory(address)});
  site.requests[visit].addresses[threadIdx.x % kWarp] = static_cast<const char*>(address);
}

void CountAccesses() {
  for (const auto& [place, site] : Sites()) {
    for (const Request& request : site.requests)
      request.is_global ? CountGlobal(request) : CountShared(request);
  }
  Sites().clear();
}

}  // namespace lanewise::shim
