#include <flopwise/check.h>
#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

namespace fw {
namespace {

using Json = nlohmann::ordered_json;

/// JSON has no infinity, and null would pass for no error.
double finite(double error) {
    return std::min(error, std::numeric_limits<double>::max());
}

Json number_or_name(double value) {
    return std::isfinite(value) ? Json(value)
                                : Json(std::isnan(value) ? "nan" : fmt::format("{}", value));
}

Json json_of(const OutputAccuracy::Errors& errors) {
    return {{"avg", errors.avg}, {"max", finite(errors.max)}, {"min", errors.min}};
}

Json json_of(const OutputAccuracy& output) {
    Json json{{"dtype", name_of(output.dtype)},
              {"elements", output.elements},
              {"checked", output.checked},
              {"sampled", output.checked < output.elements},
              {"identical", output.identical},
              {"ulp", json_of(output.ulp)},
              {"relative", json_of(output.relative)},
              {"absolute", json_of(output.absolute)},
              {"zeros", output.zeros},
              {"infinities", output.infinities},
              {"nans", output.nans},
              {"opposite_signs", output.opposite_signs},
              {"wrong_specials", output.wrong_specials},
              {"near_zero", output.near_zero},
              {"near_zero_error", output.near_zero_error}};
    for (const auto& [up_to, count] : output.histogram)
        json["histogram"].push_back({{"up_to", finite(up_to)}, {"count", count}});
    if (const auto& worst = output.worst) {
        json["worst"] = {{"index", worst->index},
                         {"got", number_or_name(worst->got)},
                         {"expected", number_or_name(worst->expected)},
                         {"inputs", Json::object()}};
        for (const auto& [name, text] : worst->inputs) {
            const Json value = Json::parse(text, nullptr, false);
            json["worst"]["inputs"][name] = value.is_discarded() ? Json(text) : value;
        }
    }
    if (const auto& cause = output.cause)
        json["cause"] = {{"operation", cause->operation},
                         {"line", cause->line},
                         {"bits_lost", cause->bits_lost},
                         {"text", cause->text}};
    if (output.race) json["race"] = *output.race;
    return json;
}

}  // namespace

std::string Accuracy::json() const {
    Json all{{"device", device},
             {"against", against.empty() ? "truth" : against},
             {"outputs", Json::object()}};
    for (const OutputAccuracy& output : outputs) all["outputs"][output.name] = json_of(output);
    return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace fw
