#pragma once

#include "runtime/memory/array.h"

namespace fw::runtime {

constexpr std::size_t long_job_bytes = 32 << 20;

/// Copies between host arrays of one type and shape that do not overlap, on all cores.
/// In a job of `long_job_bytes`, the copy would only push other data out of the caches.
void copy_on_host(const Array& from, const Array& to, bool is_in_long_job = false);

/// The same shape with no gaps, from the address `begin`. Its axes keep their order in memory and
/// their directions, so that a copy moves whole rows.
Array packed_like(const Array& model, std::int64_t begin);

}  // namespace fw::runtime
