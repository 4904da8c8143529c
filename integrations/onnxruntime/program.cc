#include "program.h"

#include <set>
#include <unordered_map>

#include "catalogue.h"

namespace lanewise::ort {

class Program::Assembler {
 public:
  Assembler(Program& program, const std::vector<Match>& matches, const Values& outputs,
            const std::function<Source(const Value&)>& source_of)
      : program_(program), outputs_(outputs), source_of_(source_of) {
    for (const Match& match : matches) {
      for (const Node* node : match.nodes) {
        for (const Value* x : node->inputs) last_readers_[x] = &match;
      }
    }
    for (const Match& match : matches) Add(match);
    // What is left is a constant or an input.
    Group& last = program_.groups_.emplace_back();
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (!stored_.contains(i)) last.stores.emplace_back(i, Read(outputs_[i], last));
    }
  }

 private:
  void Add(const Match& match) {
    Group& group = program_.groups_.emplace_back();
    for (const Node* node : match.nodes) {
      group.steps.emplace_back(MakeStep(*node), Wire(node->inputs, node->outputs, group));
    }
    group.fused = match.fused;
    group.wiring = Wire(match.inputs, match.outputs, group);
    // Only a call that is all of its group may write over an input.
    Wiring& whole = match.fused ? group.wiring : group.steps[0].second;
    for (size_t i = 0; i < match.inputs.size(); ++i) {
      const Value* x = match.inputs[i];
      whole.inputs[i].is_last_use = whole.inputs[i].held && last_readers_[x] == &match &&
                                    std::ranges::count(match.inputs, x) == 1;
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (std::ranges::count(match.outputs, outputs_[i]) == 0) continue;
      group.stores.emplace_back(i, Read(outputs_[i], group));
      stored_.insert(i);
    }
    for (const Node* node : match.nodes) {
      for (const Values* list : {&node->inputs, &node->outputs}) {
        for (const Value* value : *list) {
          if (const Match* last = last_readers_[value]; !last || last == &match) Free(value, group);
        }
      }
    }
  }

  Wiring Wire(const Values& inputs, const Values& outputs, Group& group) {
    Wiring wiring;
    for (const Value* x : inputs) wiring.inputs.push_back(x ? Read(x, group) : Wiring::Input{});
    for (const Value* y : outputs) {
      Wiring::Output& wire = wiring.outputs.emplace_back();
      if (!y) continue;
      if (!wires_.contains(y)) wires_[y] = {nullptr, NewRegister()};
      wire = {wires_[y].held, y->dtype};
      if (const auto place = std::ranges::find(outputs_, y); place != outputs_.end()) {
        wire.place = static_cast<size_t>(place - outputs_.begin());
      }
    }
    return wiring;
  }

  Wiring::Input Read(const Value* value, Group& group) {
    if (const auto wire = wires_.find(value); wire != wires_.end()) return wire->second;
    Source source = source_of_(*value);
    if (Array* constant = std::get_if<Array>(&source)) {
      return wires_[value] = {&program_.constants_.emplace_back(std::move(*constant))};
    }
    const size_t held = NewRegister();
    group.loads.emplace_back(std::get<size_t>(source), held);
    return wires_[value] = {nullptr, held};
  }

  size_t NewRegister() {
    if (unused_.empty()) return program_.registers_++;
    const size_t held = unused_.back();
    unused_.pop_back();
    return held;
  }

  void Free(const Value* value, Group& group) {
    const auto wire = wires_.find(value);
    const std::optional<size_t> held = wire == wires_.end() ? std::nullopt : wire->second.held;
    if (!held) return;
    group.frees.push_back(*held);
    unused_.push_back(*held);
    wires_.erase(wire);
  }

  Program& program_;
  const Values& outputs_;
  const std::function<Source(const Value&)>& source_of_;
  std::unordered_map<const Value*, const Match*> last_readers_;
  std::unordered_map<const Value*, Wiring::Input> wires_;
  std::vector<size_t> unused_;
  std::set<size_t> stored_;
};

Program::Program(const std::vector<Match>& matches, const Values& outputs,
                 const std::function<Source(const Value&)>& source_of) {
  const Assembler assembler(*this, matches, outputs, source_of);
}

void Program::Run(const Context& context, const std::function<Array(size_t)>& load,
                  const std::function<void(size_t, const Array&)>& store) const {
  std::vector<Array> registers(registers_);
  for (const Group& group : groups_) {
    for (const auto& [input, held] : group.loads) registers[held] = load(input);
    Call whole(context, group.wiring, registers.data());
    if (!group.fused || !group.fused(whole)) {
      for (const auto& [step, wiring] : group.steps) {
        Call call(context, wiring, registers.data());
        step(call);
      }
    }
    for (const auto& [output, wire] : group.stores) {
      store(output, wire.held ? registers[*wire.held] : *wire.constant);
    }
    for (const size_t held : group.frees) registers[held].owner.reset();
  }
}

}  // namespace lanewise::ort
