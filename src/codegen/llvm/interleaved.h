#pragma once

#include <optional>
#include "codegen/llvm/writer.h"

namespace fw::codegen::llvm {

/// The elements that one pass of the kernel's loop handles. All three are LLVM values.
struct Chunk {
    std::string first;
    std::string count;    ///< From 1 to the number of lanes.
    std::string is_part;  ///< An i1: there are fewer elements than lanes.

    bool may_be_part() const { return is_part != "false"; }
};

/// A few numbers that lie close together, for each lane of a chunk.
struct Records {
    DType type;
    /// To the first lane's first number.
    std::string pointer;
    /// An i64: the bytes from one lane's record to the next.
    std::string stride;
    /// The same in numbers, if it is known.
    std::optional<int> step;
    /// Where in a record the numbers are. They rise from 0.
    std::vector<int> offsets;
    /// As Writer::prefetch_beyond takes it, if the step is known.
    std::string prefetch_distance = {};
    bool is_prefetched = true;
};

/// How many numbers a record may span.
int widest_record(const Writer& out, DType type, std::optional<int> step);

/// Moves records between memory and one vector for each offset.
///
/// With a known step it loads all that the records span, and otherwise each record by itself.
/// Shuffles do the rest. The end of a run moves under a mask where that is fast, or else through a
/// buffer on the stack, so the kernel's body is written only once. Spare lanes repeat the last
/// record: they then do nothing that a real one does not.
class InterleavedAccess {
public:
    InterleavedAccess(Writer& out, const Chunk& chunk, Records records);

    std::vector<std::string> load();
    /// `streams` is an i1: whether to go round the caches, wherever whole lines are written.
    void store(const std::vector<std::string>& vectors, const std::string& streams = "");

private:
    int span() const { return records_.offsets.back() + 1; }
    int width() const { return static_cast<int>(records_.offsets.size()); }
    bool is_dense() const { return records_.step == width(); }

    std::string advanced(const std::string& pointer, int numbers);
    std::string read(const std::string& pointer, int length);
    void write(const std::string& vector, const std::string& pointer, int length);

    /// Where the records are, or in a part of a chunk, where copies of them are to be.
    Records or_buffer();
    void copy_part(const Records& buffer, bool inward);

    /// With a known step.
    void prefetch();
    /// Without: the bytes from a record to what should be prefetched with it, as an i64.
    std::string distance_ahead();

    /// These give a vector for each offset, for each `length_` lanes.
    using Pieces = std::vector<std::vector<std::string>>;
    Pieces load_spans(const Records& from, bool is_masked);
    Pieces load_each(const Records& from);
    std::string load_record(const std::string& pointer);
    /// Starts count numbers, from the first record.
    std::vector<std::string> load_vectors(const Records& from, const std::vector<int>& starts,
                                          bool is_masked);
    std::string load_masked(int start);
    /// The lanes of a vector there that are short of the end of the last record.
    std::string mask_from(int start);

    void store_dense(const std::vector<std::string>& vectors, const std::string& streams);
    void store_spans(const std::vector<std::string>& vectors);
    /// For records that have no gaps, and fit a register.
    void store_each(std::vector<std::string> vectors);
    void store_masked(const std::string& piece, int length, const std::string& pointer,
                      const std::string& mask);

    Writer& out_;
    const Chunk& chunk_;
    const Records records_;
    const std::string element_ = Writer::stored_type(records_.type);
    const int size_ = size_of(records_.type);
    /// Of the vectors that are shuffled: one register's worth.
    const int length_;
};

}  // namespace fw::codegen::llvm
