#pragma once

#include "export/failure_codes.h"
#include "export/names.h"
#include "export/program.h"

namespace fw::emit {

/// What the C of every target has in common: its parameters, its plan and its codes of failure.
class CInterface {
public:
    CInterface(const Signature& signature, const Program& program, std::string exported_name);

    const std::string name;
    FailureCodes codes;

    /// For a parameter of our own, a name that the user has not taken.
    std::string fresh(std::string_view wanted) { return identifiers_.add(wanted); }

    /// Each array is a pointer, or has the type `handle` if there is one.
    std::vector<std::string> parameters(std::string_view handle = "") const;
    std::string declaration(const Argument& argument, std::string_view handle = "") const;
    /// A line of comment for each, and for any further one.
    std::string described_parameters(std::string_view further = "",
                                     std::string_view meaning = "") const;
    /// The body of a function of those parameters. Unless the plan fails, it goes on to `rest`,
    /// with `fw_words` and with `fw_arrays`, which has the arguments' arrays as `element`.
    std::string planned(std::string_view element, std::string_view rest) const;

    /// A function that sets the first `words`. It takes all the numbers among the arguments, or if
    /// `used` is given, only those that it needs, which it lists there.
    std::string plan_function(std::string_view function_name, std::uint32_t words,
                              std::vector<const Argument*>* used = nullptr);

    /// Declares it in the header, after its comment, and defines it after all the rest.
    void add_function(std::string_view comment, std::string_view head,
                      std::span<const std::string> all_parameters, std::string_view body);

    /// The whole files. No code may be added after this.
    std::string header(std::string_view types = "") const;
    std::string source(std::string_view definitions, std::string_view first_lines = "") const;

private:
    const Signature& signature_;
    const Program& program_;
    Identifiers identifiers_;
    std::string declarations_;
    std::string functions_;
};

/// In generated code, which no other variable's name can be.
std::string variable_for(const ir::Function& function, std::size_t parameter);

/// `head(parameters)`, with one on each line if they are many.
std::string c_prototype(std::string_view head, std::span<const std::string> parameters);

}  // namespace fw::emit
