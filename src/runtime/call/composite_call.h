#pragma once

#include "runtime/call/call_form.h"

namespace fw::runtime {

class Kernel;

/// The parameters as the caller passes them: one for all the fields of a struct, and one for both
/// parts of a complex number.
std::vector<ir::Parameter> signature_of(Parameters parameters);

/// A call with structs, complex numbers or matrices, as one on their fields and rows. It serves
/// every call of the same form, for one thread at a time.
class CompositeCall {
public:
    /// Throws if the arguments do not fit.
    CompositeCall(Kernel& kernel, const Call& call);

    /// The one that was called, or else its version for these inputs being complex or times.
    Kernel& kernel() const { return *kernel_; }
    /// By position, with any outputs that the call gives.
    std::vector<Argument> fields_of(const Call& call) const;

    bool suits(const Call& call) const { return form_.fits(call); }
    /// Allocates each new output whole, and runs the call.
    Event run(const Call& call);

private:
    /// A field, or one part of a complex number.
    struct Part {
        /// Among the call's arguments, and then the new outputs.
        std::size_t whole;
        /// From the origin of that.
        Layout layout = {};
        bool is_imag = false;
        /// The last axes of a matrix that is not in C order, which become one by way of a copy.
        int copied_axes = 0;

        void take_from(const Argument& given, Argument& own) const;
    };

    std::size_t place_of(const ir::Parameter& parameter) const;
    static Part part_for(const ir::Parameter& parameter, const Argument& whole, std::size_t number);
    void add_outputs(const Call& call);
    /// Lays out each new output, from the shape of its first field.
    void shape_outputs(const Call& call, FunctionRef<Axes(std::uint32_t)> shape_of_field);
    void allocate_outputs(const Call& call);
    /// Where the data decides their shapes, the fields are computed first, and then gathered.
    void run_and_gather(const Call& call);

    CallForm form_;
    Parameters signature_;
    Kernel* kernel_;
    /// For each in the signature, as Part::whole.
    std::vector<std::size_t> wholes_;
    std::vector<Part> parts_;
    std::vector<std::uint32_t> outputs_;
    Queue* home_ = nullptr;
    /// Only if it makes results.
    const TypedKernel* typed_ = nullptr;
    /// Both have storage only during a call.
    std::vector<Argument> made_;
    std::vector<Argument> fields_;
};

}  // namespace fw::runtime
