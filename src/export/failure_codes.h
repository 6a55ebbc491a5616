#pragma once

#include "ir/function.h"

namespace fw::emit {

/// One numbering, from 1, of all the ways in which an exported program can fail.
class FailureCodes {
public:
    int code_for(const std::string& message);
    /// Has its checks report those codes.
    void number_checks(ir::Function& function);

    const std::vector<Fault>& all() const { return faults_; }

private:
    std::vector<Fault> faults_;
};

}  // namespace fw::emit
