#include <pthreadpool.h>
#include <xnnpack.h>

#include <map>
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
    if (threads > 1 && !pools_[threads])
      pools_[threads].reset(pthreadpool_create(threads), pthreadpool_destroy);
    pool_ = pools_[threads];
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

  /// It always requantises.
  Run Prepare(const ConvProblem& p) override {
    if (p.scale == 0) return {};
    const auto kernel = static_cast<uint32_t>(p.kernel), pad = kernel / 2;
    const auto stride = static_cast<uint32_t>(p.stride);
    const auto height = static_cast<size_t>(p.height), width = static_cast<size_t>(p.width);
    const auto inputs = static_cast<size_t>(p.inputs);
    const auto outputs = static_cast<size_t>(p.outputs), groups = static_cast<size_t>(p.groups);
    xnn_operator_t created = nullptr;
    Require(xnn_create_convolution2d_nhwc_qs8(
        pad, pad, pad, pad, kernel, kernel, stride, stride, 1, 1, static_cast<uint32_t>(groups),
        inputs / groups, outputs / groups, inputs, outputs, 0, 1, p.scale,
        static_cast<const int8_t*>(p.weights), nullptr, 0, 1, -128, 127, 0, &created));
    const std::shared_ptr<xnn_operator> op(created, xnn_delete_operator);
    Require(xnn_setup_convolution2d_nhwc_qs8(op.get(), 1, height, width,
                                             static_cast<const int8_t*>(p.x),
                                             static_cast<int8_t*>(p.y), pool_.get()));
    return [op, pool = pool_] { xnn_run_operator(op.get(), pool.get()); };
  }

 private:
  std::map<size_t, std::shared_ptr<pthreadpool>> pools_;
  std::shared_ptr<pthreadpool> pool_;
};

}  // namespace

// It cannot be held to an ISA, so it may run wider code than the others.
void AddXnnpack(Peers& peers) { peers.push_back(std::make_unique<Xnnpack>()); }

}  // namespace lanewise::bench
