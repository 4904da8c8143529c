// Fuzzes the rANS decoder, with streams that are whole, damaged, made up, or under another model.
#include <algorithm>

#include "fuzz/calls.h"
#include "harness/typed.h"

using namespace lanewise;
using namespace lanewise::test;

namespace {

using Bytes = std::vector<std::byte>;
using Symbols = std::vector<int32_t>;

void Damage(Choices& c, Bytes& stream) {
  // The header, lengths and states are at the start.
  const auto at =
      stream.begin() + c.Int(0, std::min<int64_t>(std::ssize(stream), c.Coin() ? 12 : 1 << 20));
  const auto byte = static_cast<std::byte>(c.Int(1, 255));
  const int64_t kind = c.Int(0, 7);
  if (kind == 7 || at == stream.end()) {
    stream.insert(at, byte);
  } else if (kind >= 5) {
    stream.erase(at, kind == 5 ? at + 1 : stream.end());
  } else {
    *at ^= byte;
  }
}

/// The parameters of symbols [first, first + count), in descriptors that `parts` keeps.
lw_rans_model Slice(lw_rans_model model, int64_t first, int64_t count, lw_tensor (&parts)[4]) {
  lw_tensor* part = parts;
  for (const lw_tensor** whole : {&model.means, &model.scales, &model.weights, &model.indexes}) {
    const auto offset = reinterpret_cast<char*>(whole) - reinterpret_cast<char*>(&model);
    if (static_cast<size_t>(offset) >= model.size || *whole == nullptr) continue;
    const int last = (*whole)->rank - 1;
    if (last < 0 || (*whole)->shape[last] == 1) continue;
    *part = **whole;
    part->shape[last] = count;
    part->data =
        static_cast<char*>(part->data) + first * part->strides[last] * BytesOf(part->dtype);
    *whole = part++;
  }
  return model;
}

lw_status DecodeInSteps(Choices& c, const std::byte* stream, size_t bytes,
                        const lw_rans_model& model, Symbols& symbols) {
  rans::Decoder decoder;
  Status status = decoder.create({}, stream, bytes);
  for (int64_t first = 0, left = std::ssize(symbols); status.ok() && left > 0;) {
    const int64_t count = c.Coin() ? c.Int(0, std::min<int64_t>(left, c.Coin() ? 9 : 9999)) : left;
    BorrowedDevice storage;
    lw_tensor parts[4];
    status = decoder.decode(AnyDevice(c, storage), Slice(model, first, count, parts),
                            Tensor(symbols.data() + first, {count}));
    first += count;
    left -= count;
  }
  return (status.ok() ? decoder.finish({}) : status).code();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Choices c(data, size);
  Arena arena(c);
  const int64_t count = c.Int(0, c.Pick({3, 40, 40, 700, 700, 9000}));
  Random random(c.Int(0, 255));
  const int64_t reach = c.Pick({3, 0, 99, 99999}), rarity = c.Pick({1 << 30, 99, 1});
  Symbols symbols(count);
  for (int32_t& symbol : symbols) {
    symbol = static_cast<int32_t>(random.Int(0, rarity) == 1 ? random.Int(INT32_MIN, INT32_MAX)
                                                             : random.Int(-reach, reach));
  }
  const bool mismatched = c.Int(0, 7) == 7;
  const lw_rans_model own = AnyModel(c, arena, {count});
  const lw_rans_model model = mismatched ? AnyModel(c, arena, {count}) : own;
  const lw_rans_options options = AnyRansOptions(c);
  size_t bytes = 0;
  if (!arena.is_real() || !rans::bound(count, bytes, options).ok()) return -1;
  Bytes encoded(bytes);
  BorrowedDevice storage;
  const Status status = rans::encode(AnyDevice(c, storage), Tensor(symbols.data(), {count}), own,
                                     encoded.data(), bytes, &bytes, options);
  Require(status.ok() || bytes == encoded.size(), "the bound holds");
  if (!status.ok()) return -1;
  encoded.resize(bytes);

  Bytes given = encoded;
  if (c.Int(0, 7) == 7) given = c.ConsumeBytes<std::byte>(c.Int(0, 200));
  while (c.Coin()) Damage(c, given);
  std::byte* stream = arena.Bytes(given.size());
  std::ranges::copy(given, stream);

  lw_rans_info info;
  if (lw_rans_describe(stream, given.size(), &info) == LW_OK)
    Require(info.bytes <= given.size(), "a stream lies within its memory");
  Symbols whole(count), stepped(count);
  const Tensor out(whole.data(), {count});
  const lw_status at_once = lw_rans_decode(c.Sometimes() ? PortableDevice() : AnyDevice(c, storage),
                                           stream, given.size(), &model, &out);
  if (given == encoded && !mismatched) Require(at_once == LW_OK, "a whole stream decodes");
  if (at_once != LW_OK && at_once != LW_INVALID_DATA) return 0;
  Require(DecodeInSteps(c, stream, given.size(), model, stepped) == at_once, "steps agree");
  // Bytes that decode and hold the encoder's checksum must give its symbols.
  const size_t header = std::min<size_t>(count < 128 ? 8 : 9, bytes);
  if (at_once == LW_OK && given.size() >= header &&
      std::equal(stream, stream + header, encoded.begin()))
    Require(whole == symbols, "there is no silent garbage");
  Require(at_once != LW_OK || whole == stepped, "steps give the same symbols");
  return 0;
}
