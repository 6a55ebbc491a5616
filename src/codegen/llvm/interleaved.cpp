#include "codegen/llvm/interleaved.h"

#include <bit>
#include <numeric>

#include "codegen/llvm/permute.h"
#include "support/arithmetic.h"

namespace fw::codegen::llvm {

int widest_record(const Writer& out, DType type, std::optional<int> step) {
    return step ? std::abs(*step)
                : std::min(out.layout.lanes, vector_bytes(out.isa) / size_of(type));
}

InterleavedAccess::InterleavedAccess(Writer& out, const Chunk& chunk, Records records)
    : out_(out),
      chunk_(chunk),
      records_(std::move(records)),
      length_(records_.step == 1 ? out.layout.lanes
                                 : widest_record(out, records_.type, std::nullopt)) {}

std::string InterleavedAccess::advanced(const std::string& pointer, int numbers) {
    return numbers == 0 ? pointer
                        : out_.value("getelementptr i8, ptr {}, i64 {}", pointer, numbers * size_);
}

std::string InterleavedAccess::read(const std::string& pointer, int length) {
    return out_.value("load {}, ptr {}, align 1", vector_type(element_, length), pointer);
}

void InterleavedAccess::write(const std::string& vector, const std::string& pointer, int length) {
    out_.statement("store {} {}, ptr {}, align 1", vector_type(element_, length), vector, pointer);
}

Records InterleavedAccess::or_buffer() {
    if (!chunk_.may_be_part()) return records_;
    const int step = records_.step.value_or(span());
    const int lanes = out_.layout.lanes;
    const std::string buffer =
        advanced(out_.stack(fmt::format("[{} x {}]", lanes * std::abs(step), element_)),
                 std::max(0, -step * (lanes - 1)));
    Records either = records_;
    either.pointer =
        out_.value("select i1 {}, ptr {}, ptr {}", chunk_.is_part, buffer, records_.pointer);
    if (!records_.step)
        either.stride =
            out_.value("select i1 {}, i64 {}, i64 {}", chunk_.is_part, step * size_, either.stride);
    return either;
}

void InterleavedAccess::copy_part(const Records& buffer, bool inward) {
    if (!chunk_.may_be_part()) return;
    const auto record = [&](const Records& all, const std::string& lane) {
        return out_.value("getelementptr i8, ptr {}, i64 {}", all.pointer,
                          out_.value("mul i64 {}, {}", lane, all.stride));
    };
    const auto fill = [&](const std::string& lane) {
        const std::string last = out_.value("sub i64 {}, 1", chunk_.count);
        const std::string real = out_.call("i64", "llvm.smin.i64", {{"i64", lane}, {"i64", last}});
        write(read(record(records_, real), span()), record(buffer, lane), span());
    };
    const auto drain = [&](const std::string& lane) {
        write(read(record(buffer, lane), span()), record(records_, lane), span());
    };
    const auto copy = [&] {
        inward ? out_.repeat(std::to_string(out_.layout.lanes), 1, fill)
               : out_.repeat(chunk_.count, 1, drain);
    };
    out_.when(chunk_.is_part, copy, true);
}

std::vector<std::string> InterleavedAccess::load() {
    Pieces pieces;
    if (is_dense() && chunk_.may_be_part() && out_.has_masked_loads(records_.type)) {
        pieces = load_dense();
    } else {
        const Records from = or_buffer();
        copy_part(from, true);
        pieces = from.step ? load_spans(from) : load_each(from);
    }
    std::vector<std::string> vectors;
    for (int i = 0; i < width(); ++i) {
        std::vector<std::string> own;
        for (const std::vector<std::string>& piece : pieces) own.push_back(piece[i]);
        vectors.push_back(out_.join_pieces(element_, std::move(own), length_));
    }
    return vectors;
}

InterleavedAccess::Pieces InterleavedAccess::load_dense() {
    const int numbers = out_.layout.lanes * width();
    std::vector<std::string> memory(numbers / length_);
    for (std::string& piece : memory) piece = out_.stack(vector_type(element_, length_));
    const auto fetch_part = [&] {
        for (int i = 0; const std::string& piece : memory) write(load_masked(i++), piece, length_);
    };
    const auto fetch_whole = [&] {
        out_.prefetch_beyond(records_.pointer, numbers * size_);
        for (int i = 0; const std::string& piece : memory)
            write(read(advanced(records_.pointer, length_ * i++), length_), piece, length_);
    };
    out_.branch(chunk_.is_part, fetch_part, fetch_whole, true);
    for (std::string& piece : memory) piece = read(piece, length_);

    Pieces pieces;
    for (std::span rest(memory); !rest.empty(); rest = rest.subspan(width())) {
        pieces.push_back(permute(out_, element_, length_, rest.first(width()), width(),
                                 [&](int i) { return i % length_ * width() + i / length_; }));
    }
    return pieces;
}

InterleavedAccess::Pieces InterleavedAccess::load_spans(const Records& from) {
    const int step = from.step.value();
    const int lowest = std::min(0, step * (length_ - 1));
    const int numbers = std::abs(step) * (length_ - 1) + span();
    // The last load ends with the last record, and so overlaps the one before it.
    const auto start_of = [&](int source) { return std::min(source * length_, numbers - length_); };
    const auto source_lane = [&](int i) {
        const int number = i % length_ * step + from.offsets[i / length_] - lowest;
        return number / length_ * length_ + number - start_of(number / length_);
    };
    out_.prefetch_beyond(from.pointer, out_.layout.lanes * step * size_);
    Pieces all;
    for (int lane = 0; lane < out_.layout.lanes; lane += length_) {
        std::vector<std::string> sources;
        for (int i = 0; i < pieces(numbers, length_); ++i)
            sources.push_back(
                read(advanced(from.pointer, lane * step + lowest + start_of(i)), length_));
        all.push_back(permute(out_, element_, length_, sources, width(), source_lane));
    }
    return all;
}

InterleavedAccess::Pieces InterleavedAccess::load_each(const Records& from) {
    const std::string to_next_chunk = out_.value("mul i64 {}, {}", from.stride, out_.layout.lanes);
    std::string pointer = from.pointer;
    Pieces pieces(out_.layout.lanes / length_);
    for (std::vector<std::string>& piece : pieces) {
        std::vector<std::string> sources(length_);
        for (std::string& source : sources) {
            source = load_record(pointer);
            out_.prefetch(out_.value("getelementptr i8, ptr {}, i64 {}", pointer, to_next_chunk));
            pointer = out_.value("getelementptr i8, ptr {}, i64 {}", pointer, from.stride);
        }
        piece = permute(out_, element_, length_, sources, width(),
                        [&](int i) { return i % length_ * length_ + from.offsets[i / length_]; });
    }
    return pieces;
}

/// Into the first lanes of a register.
std::string InterleavedAccess::load_record(const std::string& pointer) {
    const int rounded = static_cast<int>(std::bit_ceil(static_cast<unsigned>(span())));
    const bool is_masked = rounded != span() && out_.has_masked_loads(records_.type);
    const int length = is_masked ? rounded : span();
    const std::string type = vector_type(element_, length);
    const std::string record =
        is_masked
            ? out_.call(type,
                        fmt::format("llvm.masked.load.{}.p0", Writer::suffix(records_.type, length)),
                        {{"ptr", pointer},
                         {"i32", "1"},
                         {vector_type("i1", length), Writer::first_lanes(length, span())},
                         {type, "zeroinitializer"}})
            : read(pointer, length);
    return out_.shuffle(type, record, "poison", length_,
                        [&](int lane) { return lane < length ? lane : Writer::any_lane; });
}

std::string InterleavedAccess::mask_of_piece(int number) {
    const std::string numbers =
        out_.value("mul i32 {}, {}", out_.value("trunc i64 {} to i32", chunk_.count), width());
    return out_.first_lanes(length_, out_.value("sub i32 {}, {}", numbers, number * length_));
}

std::string InterleavedAccess::load_masked(int number) {
    const std::string end = out_.value("getelementptr i8, ptr {}, i64 {}", records_.pointer,
                                       out_.value("mul i64 {}, {}", chunk_.count, records_.stride));
    const std::string repeats =
        out_.shuffle(vector_type(element_, width()), read(advanced(end, -width()), width()),
                     "poison", length_, [&](int lane) { return (number * length_ + lane) % width(); });
    const std::string type = vector_type(element_, length_);
    return out_.call(type,
                     fmt::format("llvm.masked.load.{}.p0", Writer::suffix(records_.type, length_)),
                     {{"ptr", advanced(records_.pointer, number * length_)},
                      {"i32", "1"},
                      {vector_type("i1", length_), mask_of_piece(number)},
                      {type, repeats}});
}

void InterleavedAccess::store(const std::vector<std::string>& vectors, const std::string& streams) {
    if (is_dense()) return store_dense(vectors, streams);
    const Records to = or_buffer();
    for (int first = 0; first < width(); first += length_) {
        const auto some = std::span(vectors).subspan(first, std::min(length_, width() - first));
        store_each({some.begin(), some.end()}, advanced(to.pointer, first), to);
    }
    copy_part(to, false);
}

void InterleavedAccess::store_dense(const std::vector<std::string>& vectors,
                                    const std::string& streams) {
    const std::vector<std::string> pieces = interleave(out_, element_, vectors, length_);
    const auto write_all = [&](const std::string& pointer, int alignment, std::string_view hint) {
        for (int i = 0; const std::string& piece : pieces) {
            out_.statement("store {} {}, ptr {}, align {}{}", vector_type(element_, length_), piece,
                           advanced(pointer, length_ * i++), alignment, hint);
        }
    };
    const auto write_part = [&] {
        if (!out_.has_masked_stores()) {
            const Records buffer = or_buffer();
            write_all(buffer.pointer, 1, "");
            return copy_part(buffer, false);
        }
        for (int i = 0; i < std::ssize(pieces); ++i)
            store_masked(pieces[i], length_, advanced(records_.pointer, i * length_),
                         mask_of_piece(i));
    };
    const auto write_cached = [&] {
        out_.prefetch_beyond(records_.pointer, out_.layout.lanes * width() * size_);
        write_all(records_.pointer, 1, "");
    };
    const auto write_streaming = [&] {
        write_all(records_.pointer, std::gcd(length_ * size_, stream_alignment),
                  ", !nontemporal !1");
    };
    const auto write_whole = [&] {
        streams.empty() ? write_cached() : out_.branch(streams, write_streaming, write_cached);
    };
    chunk_.may_be_part() ? out_.branch(chunk_.is_part, write_part, write_whole, true)
                         : write_whole();
}

void InterleavedAccess::store_each(std::vector<std::string> vectors, std::string pointer,
                                   const Records& to) {
    const int count = static_cast<int>(vectors.size());
    // Each record gets a power of two of lanes, so that none lies across two registers.
    const int room = static_cast<int>(std::bit_ceil(vectors.size()));
    vectors.resize(room, "poison");
    const std::string to_next_chunk = out_.value("mul i64 {}, {}", to.stride, out_.layout.lanes);
    const bool is_masked = room != count && out_.has_masked_stores();
    for (const std::string& piece : interleave(out_, element_, vectors, length_)) {
        for (int first = 0; first < length_; first += room) {
            const std::string record =
                out_.shuffle(vector_type(element_, length_), piece, "poison",
                             is_masked ? room : count, [&](int i) { return first + i; });
            is_masked ? store_masked(record, room, pointer, Writer::first_lanes(room, count))
                      : write(record, pointer, count);
            if (!to.step)
                out_.prefetch(
                    out_.value("getelementptr i8, ptr {}, i64 {}", pointer, to_next_chunk));
            pointer = out_.value("getelementptr i8, ptr {}, i64 {}", pointer, to.stride);
        }
    }
}

void InterleavedAccess::store_masked(const std::string& piece, int length,
                                     const std::string& pointer, const std::string& mask) {
    out_.call("void", fmt::format("llvm.masked.store.{}.p0", Writer::suffix(records_.type, length)),
              {{vector_type(element_, length), piece},
               {"ptr", pointer},
               {"i32", "1"},
               {vector_type("i1", length), mask}});
}

}  // namespace fw::codegen::llvm
