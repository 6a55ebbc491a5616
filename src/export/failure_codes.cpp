#include "export/failure_codes.h"

#include <algorithm>

namespace fw::emit {

int FailureCodes::code_for(const std::string& message) {
    const auto place = std::ranges::find(faults_, message, &Fault::message) - faults_.begin();
    if (place == std::ssize(faults_)) faults_.emplace_back(message);
    return static_cast<int>(place) + 1;
}

void FailureCodes::number_checks(ir::Function& function) {
    ir::Values checks;
    function.walk(function.body, [&](ir::Value value, const ir::Inst& inst) {
        if (inst.op == ir::Op::check) checks.push_back(value);
    });
    for (const ir::Value check : checks) {
        // The library's advice is about its own devices.
        const std::string& message = function.faults[function[check].ref].message;
        function[check].ref = code_for(message.substr(0, message.find("; use another device"))) - 1;
    }
    function.faults = checks.empty() ? std::vector<Fault>() : faults_;
}

}  // namespace fw::emit
