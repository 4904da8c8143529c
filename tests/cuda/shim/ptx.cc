// cp.async, ldmatrix and mma, as the PTX manual describes them.
#include <cuda_runtime.h>

#include <vector>

using namespace lanewise::shim;

namespace {

struct Copy {
  void* to;
  const void* from;
  size_t bytes;
  int64_t group;
};

struct Copies {
  std::vector<Copy> pending;
  int64_t committed = 0;
};

Copies& OwnCopies() {
  static Copies* const all = new Copies[1024];
  return all[threadIdx.x];
}

bool IsAligned(const void* address, size_t bytes) {
  return reinterpret_cast<uintptr_t>(address) % bytes == 0;
}

/// Each lane's `a`, and then its `b`.
struct Fragments {
  int8_t a[4][4], b[2][4];
};

[[gnu::no_sanitize("address", "undefined")]] void Multiply(const uint32_t (&words)[6], int depth,
                                                           uint32_t (&sums)[4]) {
  const auto* lanes = static_cast<const Fragments*>(ShareBytes(words, sizeof words));
  const unsigned lane = threadIdx.x % 32;
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned row = lane / 4 + i / 2 * 8, col = lane % 4 * 2 + i % 2;
    int sum = 0;
    for (int word = 0; word < depth / 4; ++word) {
      const int8_t *a = lanes[row % 8 * 4 + word % 4].a[row / 8 + word / 4 * 2],
                   *b = lanes[col * 4 + word % 4].b[word / 4];
      sum += a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
    }
    sums[i] += static_cast<uint32_t>(sum);
  }
}

}  // namespace

/// A copy may land at any time until it is waited for. So it spoils its target at once, and fills
/// it only then.
void lanewise::shim::StartCopy(void* to, const void* from, size_t bytes) {
  if (!IsAligned(to, bytes) || !IsAligned(from, bytes)) Die("an asynchronous copy is misaligned");
  std::memset(to, 0xFF, bytes);
  OwnCopies().pending.push_back({to, from, bytes, OwnCopies().committed});
}

void lanewise::shim::FinishCopies(int pending_groups) {
  Copies& own = OwnCopies();
  std::erase_if(own.pending, [&](const Copy& copy) {
    if (copy.group >= own.committed - pending_groups) return false;
    std::memcpy(copy.to, copy.from, copy.bytes);
    return true;
  });
}

bool lanewise::shim::HasCopies() { return !OwnCopies().pending.empty(); }

void CommitCopies() { ++OwnCopies().committed; }

void LoadMatrices(const void* row, uint32_t (&words)[4]) {
  if (!IsAligned(row, 16)) Die("a row of ldmatrix is misaligned");
  NoteAccess(row, 16);
  const auto* rows =
      static_cast<const uint32_t* const*>(ShareBytes(static_cast<const void*>(&row), sizeof row));
  const unsigned lane = threadIdx.x % 32;
  for (unsigned i = 0; i < 4; ++i) words[i] = rows[8 * i + lane / 4][lane % 4];
}

void MultiplyBytes(uint32_t a0, uint32_t a1, uint32_t b, uint32_t (&sums)[4]) {
  Multiply({a0, a1, 0, 0, b, 0}, 16, sums);
}

void MultiplyBytes(const uint32_t (&a)[4], uint32_t b0, uint32_t b1, uint32_t (&sums)[4]) {
  Multiply({a[0], a[1], a[2], a[3], b0, b1}, 32, sums);
}
