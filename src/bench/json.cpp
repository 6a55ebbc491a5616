#include <nlohmann/json.hpp>

#include "bench/present.h"
#include "support/fail.h"

namespace fw::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

/// Each record's fields are listed once, for writing and for reading.
template <class Record, class Visit>
void each_field(Record& record, Visit visit) {
    using Plain = std::remove_const_t<Record>;
    if constexpr (std::is_same_v<Plain, Point>) {
        visit("size", record.size), visit("seconds", record.seconds),
            visit("spread", record.spread);
        visit("bytes", record.bytes), visit("mismatched", record.mismatched);
    } else if constexpr (std::is_same_v<Plain, Series>) {
        visit("device", record.device), visit("method", record.method),
            visit("transfers", record.has_transfers);
        visit("points", record.points), visit("note", record.note);
    } else if constexpr (std::is_same_v<Plain, VariantTime>) {
        visit("name", record.name), visit("seconds", record.seconds);
    } else if constexpr (std::is_same_v<Plain, Sweep>) {
        visit("device", record.device), visit("size", record.size),
            visit("variants", record.variants);
    } else if constexpr (std::is_same_v<Plain, Errors>) {
        visit("series", record.label), visit("output", record.output);
        visit("avg_ulp", record.average_ulp), visit("max_ulp", record.most_ulp);
    } else if constexpr (std::is_same_v<Plain, Study>) {
        visit("title", record.title), visit("kind", record.kind), visit("text", record.text);
        visit("series", record.series), visit("tuning", record.tuning),
            visit("accuracy", record.accuracy);
    } else if constexpr (std::is_same_v<Plain, Hardware>) {
        visit("id", record.id), visit("name", record.name), visit("software", record.is_software);
        visit("bandwidth", record.bandwidth);
    } else {
        visit("version", record.version), visit("devices", record.devices),
            visit("studies", record.studies);
    }
}

template <class T>
concept Leaf = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <class T>
Json written(const T& value) {
    if constexpr (Leaf<T>) {
        return value;
    } else if constexpr (std::ranges::range<T>) {
        Json list = Json::array();
        for (const auto& item : value) list.push_back(written(item));
        return list;
    } else {
        Json object;
        each_field(value,
                   [&](const char* name, const auto& field) { object[name] = written(field); });
        return object;
    }
}

/// A field that is left out keeps its default.
template <class T>
void read_into(const Json& json, T& value) {
    if constexpr (Leaf<T>) {
        json.get_to(value);
    } else if constexpr (std::ranges::range<T>) {
        for (const Json& item : json) read_into(item, value.emplace_back());
    } else {
        each_field(value, [&](const char* name, auto& field) {
            if (json.contains(name)) read_into(json[name], field);
        });
    }
}

/// A chart takes their logarithms.
void require_positive(const Study& study) {
    const auto require = [&](bool holds) {
        if (!holds) fail(ErrorKind::file, "a size or a time in '{}' is not above 0", study.title);
    };
    for (const Series& series : study.series) {
        for (const Point& point : series.points) require(point.size > 0 && point.seconds > 0);
    }
    for (const Sweep& sweep : study.tuning) {
        for (const VariantTime& variant : sweep.variants) require(variant.seconds > 0);
    }
}

}  // namespace

std::string as_json(const Results& results) {
    Json json{{"format", format_version}};
    json.update(written(results));
    for (std::size_t i = 0; i < results.studies.size(); ++i)
        json["studies"][i]["verdicts"] = verdicts(results.studies[i], results.devices);
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Results from_json(const std::string& text) try {
    const Json json = Json::parse(text);
    if (!json.contains("format") || !json.contains("studies"))
        fail(ErrorKind::file, "it is not from 'flopwise bench --json'");
    if (json["format"] != format_version)
        fail(ErrorKind::file, "its format, {}, needs a later flopwise", json["format"].dump());
    Results results;
    read_into(json, results);
    for (const Study& study : results.studies) require_positive(study);
    return results;
} catch (const Json::exception& error) {
    fail(ErrorKind::file, "{}", error.what());
}

}  // namespace fw::bench
