#include "cli/files.h"

#include "formats/npz.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::cli {
namespace {

void require_file(const std::string& path) {
    if (std::error_code missing; !std::filesystem::exists(path, missing))
        fail(ErrorKind::argument, "there is no file {}", path);
}

formats::CsvOptions csv_options(const TableRequest& request) {
    const std::map<std::string, char> separators{
        {"", 0}, {"tab", '\t'}, {"\\t", '\t'}, {"space", ' '}, {"comma", ','}, {"semicolon", ';'}};
    const std::string& separator = request.separator;
    if (!separators.contains(separator) && (separator.size() > 1 || separator == "\""))
        fail(ErrorKind::argument, "--separator takes one character, tab or space, not '{}'",
             separator);
    if (!request.decimal_mark.empty() && request.decimal_mark != "." && request.decimal_mark != ",")
        fail(ErrorKind::argument, "--decimal takes . or , and not '{}'", request.decimal_mark);
    return {separators.contains(separator) ? separators.at(separator) : separator[0],
            request.decimal_mark.empty() ? '\0' : request.decimal_mark[0]};
}

runtime::Array read_member(const FilePart& source, const Wanted& wanted) {
    require_file(source.path);
    const formats::NpzFile archive(source.path);
    if (!source.part.empty()) return archive.read(source.part);
    return archive.read(archive.names().size() == 1 ? archive.names()[0]
                                                    : std::string(wanted.name));
}

}  // namespace

std::optional<FilePart> as_file_part(std::string_view text) {
    text = trimmed(text);
    for (std::size_t end = std::min(text.find(':'), text.size());;
         end = std::min(text.find(':', end + 1), text.size())) {
        const std::string path = lowered(text.substr(0, end));
        const bool is_table = path == "-" || path.ends_with(".csv") || path.ends_with(".tsv") ||
                              path.ends_with(".txt");
        if (is_table || path.ends_with(".npz"))
            return FilePart{std::string(text.substr(0, end)), is_table,
                            std::string(text.substr(std::min(end + 1, text.size())))};
        if (end == text.size()) return std::nullopt;
    }
}

Files::Files(const TableRequest& request, std::vector<std::string> expected)
    : options_(csv_options(request)), expected_(std::move(expected)) {}

Files::Order& Files::order_for(const std::string& path) {
    if (!orders_.contains(path)) {
        if (path != "-") require_file(path);
        std::unique_ptr<Order> order(
            new Order{{path == "-" ? "standard input" : path, path == "-" ? "/dev/stdin" : path,
                       options_, expected_}});
        orders_[path] = std::move(order);
    }
    return *orders_[path];
}

formats::CsvTable& Files::table(const std::string& path) {
    return order_for(path).table;
}

void Files::fetch(const FilePart& source, const Wanted& wanted,
                  const std::vector<std::string>& words, runtime::Array& place) {
    if (!source.is_table) {
        place = read_member(source, wanted);
        return;
    }
    Order& order = order_for(source.path);
    const formats::CsvTable& from = order.table;
    std::optional<std::size_t> column;
    if (!source.part.empty()) {
        column = from.require(source.part);
    } else if (!wanted.is_matrix) {
        column = from.width() == 1 ? 0 : from.find(std::string(wanted.name));
    }
    if (!column && !words.empty()) from.require(std::string(wanted.name));
    if (!column) {
        place = from.read_matrix(wanted.list_type);
        return;
    }
    // This type does not widen a formula.
    order.columns.push_back({*column, words.empty() ? wanted.list_type : DType::int16, words});
    order.deliveries.emplace_back([&place](formats::CsvColumn& read) { place = read.values; });
}

void Files::fetch_text(const std::string& column, std::vector<std::string>& place) {
    if (orders_.empty())
        fail(ErrorKind::argument, "--keep carries columns of a CSV input, and there is none");
    const auto has_it = std::ranges::find_if(
        orders_, [&](const auto& entry) { return entry.second->table.find(column).has_value(); });
    Order& order = *(has_it != orders_.end() ? has_it : orders_.begin())->second;
    order.columns.push_back({order.table.require(column), std::nullopt});
    order.deliveries.emplace_back(
        [&place](formats::CsvColumn& read) { place = std::move(read.texts); });
}

void Files::finish() {
    for (const auto& [path, order] : orders_) {
        if (!order->columns.empty()) order->table.read(order->columns);
        for (std::size_t i = 0; i < order->columns.size(); ++i)
            order->deliveries[i](order->columns[i]);
    }
    orders_.clear();
}

}  // namespace fw::cli
