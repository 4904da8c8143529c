#include "harness/emulator.h"

#if defined(__x86_64__) && defined(__linux__)

#include <cpuid.h>
#include <ucontext.h>

#include <bit>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <utility>

namespace lanewise::test {
namespace {

using Row = uint8_t[64];

struct Tiles {
  struct {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
  } layout;
  Row of[8][16];
};
thread_local Tiles tiles;

template <class T>
T Read(const uint8_t* from, int index = 0) {
  T value;
  std::memcpy(&value, from + index * sizeof value, sizeof value);
  return value;
}
template <class T>
void Write(uint8_t* to, int index, T value) {
  std::memcpy(to + index * sizeof value, &value, sizeof value);
}

/// One instruction with a three-byte VEX prefix, in the map 0F38.
struct Instruction {
  Instruction(const uint8_t* code, const mcontext_t& cpu)
      : prefix(code[2] & 3),
        opcode(code[3]),
        is_wide((code[2] & 4) != 0),
        reg((code[4] >> 3 & 7) | (~code[1] >> 4 & 8)),
        rm((code[4] & 7) | (~code[1] >> 2 & 8)),
        extra(~code[2] >> 3 & 15),
        has_memory(code[4] < 0xC0),
        next(code + 5) {
    if (!has_memory) return;
    constexpr int kNames[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                              REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                              REG_R12, REG_R13, REG_R14, REG_R15};
    const int mode = code[4] >> 6;
    const bool has_sib = (rm & 7) == 4;
    int first = rm;
    if (has_sib) {
      const int sib = *next++, second = (sib >> 3 & 7) | (~code[1] >> 3 & 8);
      if (second != 4) index = cpu.gregs[kNames[second]] * (1 << (sib >> 6));
      first = (sib & 7) | (rm & 8);
    }
    const bool has_base = mode != 0 || (first & 7) != 5;
    int64_t address = has_base ? cpu.gregs[kNames[first]] : 0;
    if (mode == 1) address += static_cast<int8_t>(*next++);
    if (mode == 2 || !has_base) {
      address += Read<int32_t>(next);
      next += 4;
    }
    if (!has_base && !has_sib) address += reinterpret_cast<int64_t>(next);
    base = reinterpret_cast<uint8_t*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  enum Prefix : uint8_t { kNone, k66, kF3, kF2 };
  int prefix, opcode;
  bool is_wide;
  int reg, rm, extra;
  bool has_memory;
  const uint8_t* next;
  uint8_t* base = nullptr;
  int64_t index = 0;  // Scaled. It is a tile's stride.
};

/// The vector registers, where XSAVE left them.
class Vectors {
 public:
  explicit Vectors(const mcontext_t& cpu) : area_(reinterpret_cast<uint8_t*>(cpu.fpregs)) {
    // A part that is not marked as in use holds zeros, whatever its bytes are.
    for (const auto& [bit, offset] : {std::pair{2, kLow}, {4, kHigh}}) {
      if ((area_[kInUse] & bit) == 0) std::memset(area_ + offset, 0, 256);
      area_[kInUse] |= bit;
    }
  }
  uint8_t* Half(int vector, int half) const {
    return area_ + (half == 0 ? kLow : kHigh) + ptrdiff_t{16} * vector;
  }

 private:
  static constexpr int kLow = 160, kInUse = 512, kHigh = 576;
  uint8_t* area_;
};

/// One word's products, modulo 2^32.
template <class A, class B>
uint32_t Dot(const uint8_t* a, const uint8_t* b) {
  uint32_t sum = 0;
  for (int i = 0; i < 4 / int{sizeof(A)}; ++i) sum += Read<A>(a, i) * Read<B>(b, i);
  return sum;
}

void DotVectors(const Instruction& i, const Vectors& vectors, auto* dot) {
  for (int half = 0; half < 2; ++half) {
    uint8_t* const sums = vectors.Half(i.reg, half);
    const uint8_t *a = vectors.Half(i.extra, half),
                  *b = i.has_memory ? i.base + i.index + ptrdiff_t{16} * half
                                    : vectors.Half(i.rm, half);
    for (int lane = 0; lane < 4; ++lane, a += 4, b += 4)
      Write(sums, lane, half == 0 || i.is_wide ? Read<uint32_t>(sums, lane) + dot(a, b) : 0);
  }
}

/// `sum(old, a, b)` gives each word, from a row of a and the first word of a column of b.
bool DotTiles(const Instruction& i, const auto& sum) {
  const auto& [palette, start, reserved, bytes, rows] = tiles.layout;
  const int c = i.reg, a = i.rm, b = i.extra, steps = rows[b];
  if (c == a || c == b || a == b || rows[c] != rows[a] || bytes[c] != bytes[b] ||
      bytes[a] != 4 * steps)
    return false;
  for (int row = 0; row < rows[c]; ++row) {
    for (int col = 0; col < bytes[c] / 4; ++col) {
      Write(tiles.of[c][row], col,
            sum(Read<uint32_t>(tiles.of[c][row], col), tiles.of[a][row], tiles.of[b], 4 * col,
                steps));
    }
  }
  return true;
}

template <class A>
uint32_t SumBytes(uint32_t sum, const uint8_t* a, const Row* b, int col, int steps) {
  for (int k = 0; k < steps; ++k, a += 4) sum += Dot<A, int8_t>(a, b[k] + col);
  return sum;
}

/// The even and the odd k have a chain each, and subnormals count as zero.
uint32_t SumBf16(uint32_t old, const uint8_t* a, const Row* b, int col, int steps) {
  const auto flush = [](float x) { return std::isnormal(x) || !std::isfinite(x) ? x : x * 0; };
  const auto wide = [&](uint16_t x) { return flush(std::bit_cast<float>(uint32_t{x} << 16)); };
  float chains[2] = {};
  for (int k = 0; k < 2 * steps; ++k) {
    chains[k % 2] = flush(std::fma(wide(Read<uint16_t>(a, k)),
                                   wide(Read<uint16_t>(b[k / 2] + col, k % 2)), chains[k % 2]));
  }
  return std::bit_cast<uint32_t>(
      flush(flush(std::bit_cast<float>(old)) + flush(chains[0] + chains[1])));
}

/// Returns false if a CPU that had the instruction would refuse it too, or if it is not known here.
bool Execute(const Instruction& i, const mcontext_t& cpu) {
  const auto is = [&](int prefix, int opcode) { return i.prefix == prefix && i.opcode == opcode; };
  if (is(i.k66, 0x50) || is(i.k66, 0x52)) {  // vpdpbusd, vpdpwssd
    DotVectors(i, Vectors(cpu), i.opcode == 0x50 ? Dot<uint8_t, int8_t> : Dot<int16_t, int16_t>);
    return true;
  }
  if (is(i.kNone, 0x49)) {  // ldtilecfg, tilerelease
    tiles = {};
    if (i.has_memory) std::memcpy(&tiles.layout, i.base + i.index, sizeof tiles.layout);
    return true;
  }
  if (tiles.layout.palette != 1 || i.reg > 7) return false;
  if (is(i.kF2, 0x5E)) return DotTiles(i, SumBytes<int8_t>);   // tdpbssd
  if (is(i.k66, 0x5E)) return DotTiles(i, SumBytes<uint8_t>);  // tdpbusd
  if (is(i.kF3, 0x5C)) return DotTiles(i, SumBf16);            // tdpbf16ps
  const bool stores = is(i.kF3, 0x4B), loads = is(i.kF2, 0x4B) || is(i.k66, 0x4B);
  if (!stores && !loads && !is(i.kF2, 0x49)) return false;  // That is tilezero.
  if (!stores) std::memset(tiles.of[i.reg], 0, sizeof tiles.of[0]);
  for (int row = 0; (loads || stores) && row < tiles.layout.rows[i.reg]; ++row) {
    uint8_t *const memory = i.base + row * i.index, *const own = tiles.of[i.reg][row];
    std::memcpy(loads ? own : memory, loads ? memory : own, tiles.layout.row_bytes[i.reg]);
  }
  return true;
}

void Handle(int, siginfo_t* info, void* context) {
  mcontext_t& cpu = static_cast<ucontext_t*>(context)->uc_mcontext;
  const auto* code = static_cast<const uint8_t*>(info->si_addr);
  // A signal takes far longer than an instruction, so neighbours share one.
  while (code[0] == 0xC4 && (code[1] & 0x1F) == 2) {
    const Instruction instruction(code, cpu);
    if (!Execute(instruction, cpu)) break;
    code = instruction.next;
  }
  if (code == info->si_addr) std::signal(SIGILL, SIG_DFL);  // It will trap again, and end the test.
  cpu.gregs[REG_RIP] = reinterpret_cast<greg_t>(code);
}

}  // namespace

void EmulateMissingInstructions() {
  struct sigaction action = {};
  action.sa_sigaction = Handle;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGILL, &action, nullptr);
}

bool HoldsTiles() {
  unsigned a = 0, b = 0, c = 0, d = 0, in_use = 0;
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (d >> 24 & 1) != 0)
    asm volatile("xgetbv" : "=a"(in_use) : "c"(1) : "edx");
  return tiles.layout.palette != 0 || (in_use & 0x60000) != 0;
}

}  // namespace lanewise::test

#else

void lanewise::test::EmulateMissingInstructions() {}
bool lanewise::test::HoldsTiles() { return false; }

#endif
