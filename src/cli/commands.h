// What each command is given once main.cpp has parsed the command line. Each throws fw::Error.
#pragma once

#include <flopwise/export.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lang/words.h"
#include "runtime/kernel.h"

namespace fw::cli {

Precision precision_named(const std::string& name);

/// The options that every command on a kernel shares.
struct KernelRequest {
    std::string file_or_text;
    std::string device = "auto";
    std::string precision = "precise";
    std::string entry;
    std::string dtype;
    std::string variant = "auto";
    std::vector<std::string> outputs;

    Options options() const;
    /// With any strings that it compares columns with turned into numbers.
    lang::NumberedWords source() const;
};

struct TableRequest {
    std::string separator;
    std::string decimal_mark;
    std::string encoding;
    std::optional<bool> has_header;
    std::optional<bool> has_comments;
    std::optional<std::size_t> skipped_lines;
};

struct InputRequest {
    TableRequest tables;
    std::string kept_columns;
    std::vector<std::string> values;
    std::string shape;
};

struct RunRequest {
    KernelRequest kernel;
    InputRequest inputs;
    std::string output;
    bool compresses = false;
    bool explain = false;
};

void run(const RunRequest& request);

struct CheckRequest {
    KernelRequest kernel;
    InputRequest inputs;
    std::string against;
    std::string samples;
    std::optional<double> max_ulp;
    bool as_json = false;
};

void check(const CheckRequest& request);

struct BenchRequest {
    KernelRequest kernel;
    InputRequest inputs;
    std::string suite;
    std::string saved;
    std::string devices;
    std::string sizes;
    std::string report;
    bool is_quick = false;
    bool as_json = false;
};

void run_bench(const BenchRequest& request);

struct MatmulRequest {
    TableRequest tables;
    std::string a;
    std::string b;
    std::string output;
    std::string device = "auto";
    std::string precision = "precise";
    std::string method = "auto";
    std::string variant = "auto";
    std::string c;
    double alpha = 1;
    std::optional<double> beta;
    bool explain = false;
};

void matmul(const MatmulRequest& request);

void emit(const KernelRequest& request, const std::string& target);

void export_kernel(const KernelRequest& request, const ExportOptions& options);

void list_devices(bool as_json);

void show_cache();
void clear_cache();

/// To standard output. Throws if that fails, as on a full disk.
void print(std::string_view text);

}  // namespace fw::cli
