#pragma once

#include "gradients/arithmetic.h"
#include "lazy/trace.h"

namespace fw::gradients {

/// As fw::Tape.
class Tape {
public:
    Tape();
    ~Tape();
    Tape(const Tape&) = delete;
    Tape& operator=(const Tape&) = delete;

    Handle watch(const Handle& primal);
    void stop(std::span<const Handle> outputs);
    std::vector<Handle> pull_back(std::span<const Handle> cotangents) const;

private:
    std::shared_ptr<lazy::Trace> trace_;
    lazy::Level* level_;
    std::size_t end_ = 0;
    std::vector<const lazy::Result*> variables_;
    std::vector<lazy::Edge> outputs_;
    /// They may as well be computed in the same pass as the gradients.
    std::vector<std::weak_ptr<lazy::Value>> pending_outputs_;
};

}  // namespace fw::gradients
