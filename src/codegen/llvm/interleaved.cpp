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
    const bool is_masked =
        chunk_.may_be_part() && records_.step > 0 && out_.has_masked_loads(records_.type);
    const Records from = is_masked ? records_ : or_buffer();
    if (!is_masked) copy_part(from, true);
    const Pieces pieces = from.step ? load_spans(from, is_masked) : load_each(from);
    std::vector<std::string> vectors;
    for (int i = 0; i < width(); ++i) {
        std::vector<std::string> own;
        for (const std::vector<std::string>& piece : pieces) own.push_back(piece[i]);
        vectors.push_back(out_.join_pieces(element_, std::move(own), length_));
    }
    return vectors;
}

InterleavedAccess::Pieces InterleavedAccess::load_spans(const Records& from, bool is_masked) {
    const int step = from.step.value();
    const int lowest = std::min(0, step * (length_ - 1));
    const int numbers = std::abs(step) * (length_ - 1) + span();
    const auto count = static_cast<int>(pieces(numbers, length_));
    // The last load ends with the last record, and so overlaps the one before it.
    const auto start_of = [&](int source) { return std::min(source * length_, numbers - length_); };
    std::vector<int> starts;
    for (int lane = 0; lane < out_.layout.lanes; lane += length_) {
        for (int i = 0; i < count; ++i) starts.push_back(lane * step + lowest + start_of(i));
    }
    const std::vector<std::string> sources = load_vectors(from, starts, is_masked);

    const auto source_lane = [&](int i) {
        const int number = i % length_ * step + from.offsets[i / length_] - lowest;
        return number / length_ * length_ + number - start_of(number / length_);
    };
    Pieces all;
    for (std::span rest(sources); !rest.empty(); rest = rest.subspan(count))
        all.push_back(permute(out_, element_, length_, rest.first(count), width(), source_lane));
    return all;
}

std::vector<std::string> InterleavedAccess::load_vectors(const Records& from,
                                                         const std::vector<int>& starts,
                                                         bool is_masked) {
    std::vector<std::string> vectors(starts.size());
    for (std::string& vector : vectors) vector = out_.stack(vector_type(element_, length_));
    const auto fetch_part = [&] {
        for (std::size_t i = 0; i < starts.size(); ++i)
            write(load_masked(starts[i]), vectors[i], length_);
    };
    const auto fetch_whole = [&] {
        for (std::size_t i = 0; i < starts.size(); ++i)
            write(read(advanced(from.pointer, starts[i]), length_), vectors[i], length_);
    };
    prefetch();
    is_masked ? out_.branch(chunk_.is_part, fetch_part, fetch_whole, true) : fetch_whole();
    for (std::string& vector : vectors) vector = read(vector, length_);
    return vectors;
}

void InterleavedAccess::prefetch() {
    if (!records_.is_prefetched) return;
    out_.prefetch_beyond(records_.pointer, out_.layout.lanes * records_.step.value() * size_,
                         records_.prefetch_distance);
}

std::string InterleavedAccess::distance_ahead() {
    // Records that are far apart are parts of rows, which later chunks will go along.
    constexpr int longest_near = 1024;
    constexpr int along_row = 2 * stream_alignment;
    const std::string length =
        out_.call("i64", "llvm.abs.i64", {{"i64", records_.stride}, {"i1", "true"}});
    return out_.value(
        "select i1 {}, i64 {}, i64 {}", out_.value("icmp sle i64 {}, {}", length, longest_near),
        out_.value("mul i64 {}, {}", records_.stride, 2 * out_.layout.lanes), along_row);
}

InterleavedAccess::Pieces InterleavedAccess::load_each(const Records& from) {
    const std::string ahead = distance_ahead();
    std::string pointer = from.pointer;
    Pieces pieces(out_.layout.lanes / length_);
    for (std::vector<std::string>& piece : pieces) {
        std::vector<std::string> sources(length_);
        for (std::string& source : sources) {
            source = load_record(pointer);
            out_.prefetch(out_.value("getelementptr i8, ptr {}, i64 {}", pointer, ahead));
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
            ? out_.call(
                  type,
                  fmt::format("llvm.masked.load.{}.p0", Writer::suffix(records_.type, length)),
                  {{"ptr", pointer},
                   {"i32", "1"},
                   {vector_type("i1", length),
                    Writer::constant_mask(length, [&](int lane) { return lane < span(); })},
                   {type, "zeroinitializer"}})
            : read(pointer, length);
    return out_.shuffle(type, record, "poison", length_,
                        [&](int lane) { return lane < length ? lane : Writer::any_lane; });
}

std::string InterleavedAccess::mask_from(int start) {
    const int step = records_.step.value();
    const std::string steps =
        out_.value("mul i32 {}, {}", out_.value("trunc i64 {} to i32", chunk_.count), step);
    return out_.first_lanes(length_, out_.value("sub i32 {}, {}", steps, start + step - span()));
}

std::string InterleavedAccess::load_masked(int start) {
    const int step = records_.step.value();
    const std::string end = out_.value("getelementptr i8, ptr {}, i64 {}", records_.pointer,
                                       out_.value("mul i64 {}, {}", chunk_.count, records_.stride));
    const std::string repeats = out_.shuffle(
        vector_type(element_, span()), read(advanced(end, -step), span()), "poison", length_,
        [&](int lane) { return std::min((start + lane) % step, span() - 1); });
    const std::string type = vector_type(element_, length_);
    return out_.call(type,
                     fmt::format("llvm.masked.load.{}.p0", Writer::suffix(records_.type, length_)),
                     {{"ptr", advanced(records_.pointer, start)},
                      {"i32", "1"},
                      {vector_type("i1", length_), mask_from(start)},
                      {type, repeats}});
}

void InterleavedAccess::store(const std::vector<std::string>& vectors, const std::string& streams) {
    if (is_dense()) return store_dense(vectors, streams);
    if (records_.step) prefetch();
    if (records_.step > 0 && out_.has_masked_stores()) return store_spans(vectors);
    const std::vector<int>& offsets = records_.offsets;
    for (int first = 0, end = 1; first < width(); first = end++) {
        while (end < width() && end - first < length_ && offsets[end] == offsets[end - 1] + 1)
            ++end;
        Records run = records_;
        run.pointer = advanced(run.pointer, offsets[first]);
        run.offsets.resize(end - first);
        std::iota(run.offsets.begin(), run.offsets.end(), 0);
        InterleavedAccess(out_, chunk_, run).store_each({&vectors[first], &vectors[end - 1] + 1});
    }
}

void InterleavedAccess::store_spans(const std::vector<std::string>& vectors) {
    const int step = records_.step.value();
    const auto place_of = [&](int number) {
        return std::ranges::find(records_.offsets, number % step) - records_.offsets.begin();
    };
    std::vector<std::string> spaced(step, "poison");
    for (int i = 0; i < width(); ++i) spaced[records_.offsets[i]] = vectors[i];
    for (int start = 0; const std::string& piece : interleave(out_, element_, spaced, length_)) {
        std::string mask = Writer::constant_mask(
            length_, [&](int lane) { return place_of(start + lane) < width(); });
        if (chunk_.may_be_part())
            mask = out_.value("and {} {}, {}", vector_type("i1", length_), mask, mask_from(start));
        store_masked(piece, length_, advanced(records_.pointer, start), mask);
        start += length_;
    }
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
        prefetch();
        if (!out_.has_masked_stores()) {
            const Records buffer = or_buffer();
            write_all(buffer.pointer, 1, "");
            return copy_part(buffer, false);
        }
        for (int i = 0; i < std::ssize(pieces); ++i)
            store_masked(pieces[i], length_, advanced(records_.pointer, i * length_),
                         mask_from(i * length_));
    };
    const auto write_cached = [&] {
        prefetch();
        write_all(records_.pointer, 1, "");
    };
    const auto write_streaming = [&] {
        write_all(records_.pointer, std::gcd(length_ * size_, stream_alignment),
                  ", !nontemporal !1");
    };
    const auto write_whole = [&] {
        if (streams.empty() || out_.layout.lanes * width() * size_ % stream_alignment != 0)
            return write_cached();
        const std::string low_bits =
            out_.value("and i64 {}, {}", out_.value("ptrtoint ptr {} to i64", records_.pointer),
                       stream_alignment - 1);
        out_.branch(out_.value("and i1 {}, {}", streams, out_.value("icmp eq i64 {}, 0", low_bits)),
                    write_streaming, write_cached);
    };
    chunk_.may_be_part() ? out_.branch(chunk_.is_part, write_part, write_whole, true)
                         : write_whole();
}

void InterleavedAccess::store_each(std::vector<std::string> vectors) {
    const Records to = or_buffer();
    std::string pointer = to.pointer;
    const int count = width();
    // Each record gets a power of two of lanes, so that none lies across two registers.
    const int room = static_cast<int>(std::bit_ceil(vectors.size()));
    vectors.resize(room, "poison");
    const std::string ahead = distance_ahead();
    const bool is_masked = room != count && out_.has_masked_stores();
    for (const std::string& piece : interleave(out_, element_, vectors, length_)) {
        for (int first = 0; first < length_; first += room) {
            const std::string record =
                out_.shuffle(vector_type(element_, length_), piece, "poison",
                             is_masked ? room : count, [&](int i) { return first + i; });
            is_masked
                ? store_masked(record, room, pointer,
                               Writer::constant_mask(room, [&](int lane) { return lane < count; }))
                : write(record, pointer, count);
            if (!to.step)
                out_.prefetch(out_.value("getelementptr i8, ptr {}, i64 {}", pointer, ahead));
            pointer = out_.value("getelementptr i8, ptr {}, i64 {}", pointer, to.stride);
        }
    }
    copy_part(to, false);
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
