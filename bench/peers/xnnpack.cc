#include <pthreadpool.h>
#include <xnnpack.h>

#include <stdexcept>

#include "peers/peers.h"

namespace lanewise::bench {
namespace {

void Require(xnn_status status) {
  if (status != xnn_status_success) throw std::runtime_error("an XNNPACK call failed");
}

class Xnnpack final : public Peer {
 public:
  Xnnpack() { Require(xnn_initialize(nullptr)); }

  std::string name() const override { return "XNNPACK"; }
  std::string version() const override { return "as the system packages it (2022 in Debian 12)"; }
  void SetThreads(size_t threads) override {
    if (threads == threads_) return;
    threads_ = threads;
    pool_.reset(pthreadpool_create(threads), pthreadpool_destroy);
  }

  using Peer::Prepare;
  Run Prepare(const RowProblem& p) override {
    if (p.op != "softmax" || p.columns != 1) return {};
    const auto length = static_cast<size_t>(p.length);
    xnn_operator_t created = nullptr;
    Require(xnn_create_softmax_nc_f32(length, length, length, 0, &created));
    const std::shared_ptr<xnn_operator> op(created, xnn_delete_operator);
    Require(xnn_setup_softmax_nc_f32(op.get(), static_cast<size_t>(p.rows), p.x, p.y, pool_.get()));
    return [op, pool = pool_] { xnn_run_operator(op.get(), pool.get()); };
  }

 private:
  size_t threads_ = 1;
  std::shared_ptr<pthreadpool> pool_;
};

}  // namespace

// It cannot be held to an ISA, so it may run wider code than the others.
void AddXnnpack(std::vector<std::unique_ptr<Peer>>& peers) {
  peers.push_back(std::make_unique<Xnnpack>());
}

}  // namespace lanewise::bench
