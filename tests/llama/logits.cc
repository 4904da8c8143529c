// Writes a model's logits for fixed tokens to standard output, as f32 [tokens, vocabulary].
//
//     llama_logits MODEL TOKENS HISTORY BATCH THREADS CACHE
//
// CACHE is f16, q8_0 or "no-flash". HISTORY is what else happens to the cache:
//
//     alone      nothing
//     streams    it is the second of two sequences, each with a cache of its own
//     crowded    other sequences share its batches and then leave, so its cells are out of order;
//                and each batch is first decoded with wrong tokens and taken back
//     restored   the same, and now and then it is saved, removed and loaded into other cells
#include <llama.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr llama_seq_id kOwn = 1;

void Require(bool holds, const char* step) {
  if (holds) return;
  std::fprintf(stderr, "%s failed\n", step);
  std::exit(1);
}

class Session {
 public:
  Session(llama_context* context, int vocabulary) : context_(context), vocabulary_(vocabulary) {}

  /// Adds `count` tokens to the next batch, in a pattern that `seed` picks.
  void Add(llama_seq_id sequence, int first, int count, int seed) {
    for (int position = first; position < first + count; ++position) {
      tokens_.push_back((position * position / 3 + 7 * position + seed) % vocabulary_);
      positions_.push_back(position);
      sequences_.push_back(sequence);
    }
  }

  void Decode(bool writes) {
    std::vector<int32_t> ones(tokens_.size(), 1);
    std::vector<llama_seq_id*> lists;
    std::vector<int8_t> outputs;
    for (llama_seq_id& sequence : sequences_) {
      lists.push_back(&sequence);
      outputs.push_back(sequence == kOwn ? 1 : 0);
    }
    const auto count = static_cast<int32_t>(tokens_.size());
    Require(llama_decode(context_, {count, tokens_.data(), nullptr, positions_.data(), ones.data(),
                                    lists.data(), outputs.data()}) == 0,
            "decoding");
    for (int32_t i = 0; writes && i < count; ++i) {
      if (outputs[static_cast<size_t>(i)] != 0)
        std::fwrite(llama_get_logits_ith(context_, i), sizeof(float),
                    static_cast<size_t>(vocabulary_), stdout);
    }
    tokens_.clear();
    positions_.clear();
    sequences_.clear();
  }

  int Length(llama_seq_id sequence) const {
    return llama_memory_seq_pos_max(llama_get_memory(context_), sequence) + 1;
  }

  void Remove(llama_seq_id sequence, int from) const {
    Require(llama_memory_seq_rm(llama_get_memory(context_), sequence, from, -1), "removing");
  }

  void SaveAndLoad() {
    std::vector<uint8_t> state(llama_state_seq_get_size(context_, kOwn));
    Require(llama_state_seq_get_data(context_, state.data(), state.size(), kOwn) != 0, "saving");
    Remove(kOwn, 0);
    Add(2, Length(2), 9, 4);
    Decode(false);
    Require(llama_state_seq_set_data(context_, state.data(), state.size(), kOwn) != 0, "loading");
  }

 private:
  llama_context* context_;
  int vocabulary_;
  std::vector<llama_token> tokens_;
  std::vector<llama_pos> positions_;
  std::vector<llama_seq_id> sequences_;
};

void Run(Session& session, int tokens, std::string_view history, int batch) {
  const bool is_crowded = history == "crowded" || history == "restored";
  for (int first = 0, turn = 0; first < tokens; first += batch, ++turn) {
    const int count = std::min(batch, tokens - first);
    if (is_crowded) {
      session.Add(kOwn, first, 1, 5);
      session.Decode(false);
      session.Remove(kOwn, first);
      if (turn % 3 == 2) session.Remove(0, 0);
      if (history == "restored" && turn % 4 == 3) session.SaveAndLoad();
    }
    if (history != "alone")
      session.Add(0, session.Length(0), turn % 2 == 0 ? count : count / 2 + 3, 3);
    session.Add(kOwn, first, count, 0);
    session.Decode(true);
  }
}

}  // namespace

int main(int count, char** given) {
  Require(count == 7, "reading the arguments");
  const std::vector<std::string> arguments(given, given + count);
  const std::string_view history = arguments[3], cache = arguments[6];
  ggml_backend_load_all();
  for (size_t i = 0; i < ggml_backend_dev_count(); ++i) {
    size_t free = 0, total = 0;
    ggml_backend_dev_memory(ggml_backend_dev_get(i), &free, &total);
    Require(free != 0, "finding a device's memory");  // The server would give it no layer.
  }
  const std::unique_ptr<llama_model, decltype(&llama_model_free)> model(
      llama_model_load_from_file(arguments[1].c_str(), llama_model_default_params()),
      llama_model_free);
  Require(model != nullptr, "loading the model");

  llama_context_params options = llama_context_default_params();
  options.n_ctx = 2048;
  options.n_seq_max = history == "streams" ? 2 : 3;
  options.kv_unified = history != "streams";
  options.swa_full = false;
  options.n_threads = options.n_threads_batch = std::stoi(arguments[5]);
  options.type_k = options.type_v = cache == "q8_0" ? GGML_TYPE_Q8_0 : GGML_TYPE_F16;
  if (cache == "no-flash") options.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
  const std::unique_ptr<llama_context, decltype(&llama_free)> context(
      llama_init_from_model(model.get(), options), llama_free);
  Require(context != nullptr, "making a context");
  Session session(context.get(), llama_vocab_n_tokens(llama_model_get_vocab(model.get())));
  Run(session, std::stoi(arguments[2]), history, std::stoi(arguments[4]));
}
