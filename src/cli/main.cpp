#include <CLI/CLI.hpp>
#include <climits>
#include <cstdio>

#include "cli/commands.h"
#include "cli/reference.h"
#include "export/emit.h"
#include "export/export.h"
#include "formats/encoding.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::cli {
namespace {

constexpr int failed_run = 1;
constexpr int wrong_call = 2;

constexpr const char* run_examples = R"(A VALUE is one of:
  2.5                     a number
  [1,2,3]  [[1,2],[3,4]]  a list
  x.npy  x.png            a NumPy file or a picture; a bare FILE goes to the input of its name
  data.npz:key            an array of an archive; bare, each goes to the input of its name
  table.csv:column        a column, by name or number; bare, likewise; - is standard input
  zeros:SHAPE  linspace:LO:HI:N  uniform:LO:HI:N

Examples:
  flopwise run 'y = 3.4*x + 10.2' x=[1,2,3]
  flopwise run 'y = exp(-x) * sin(k*x)' x=x.npy k=4 -o y.npy --device cuda
  flopwise run orbit.fw vx=uniform:-1:1:1e6 vy=uniform:-1:1:1e6 steps=100 -o orbit.csv)";

constexpr const char* check_examples = R"(The inputs are as for run.

Examples:
  flopwise check 'y = sqrt(x + 1) - sqrt(x)' x=uniform:1e6:1e7:1e5
  flopwise check kernel.fw x=x.npy --device cuda --precision fast --max-ulp 8
  flopwise check kernel.fw x=x.npy --device cuda --precision reproducible --against cpu --max-ulp 0)";

constexpr const char* export_examples = R"(Examples:
  flopwise export 'y = a*x + 1' --uniform a --target c --name scale -o generated
  flopwise export orbit.fw --uniform steps --target web --name orbit
  flopwise export 'y = a @ x' --shape a=rows,columns --shape x=columns --target gles --name apply)";

constexpr const char* bench_examples =
    R"(The inputs are as for run. Arrays are repeated or cut to each size, a generator
needs no count, and a float that is left out is uniform:0:1.

Examples:
  flopwise bench 'y = exp(-x) * sin(k*x)' x=uniform:0:10 k=4
  flopwise bench --suite maps --report maps.html
  flopwise bench --suite matmul --quick --device cuda --json)";

constexpr const char* matmul_examples =
    R"(A, B and C are .npy or CSV files, data.npz:key, lists or generators, as for run.

Examples:
  flopwise matmul [[1,2],[3,4]] [[5,6],[7,8]]
  flopwise matmul a.npy b.npy -o c.npy --device cuda --method split --explain)";

void add_precision(CLI::App& command, std::string& precision) {
    command.add_option("--precision", precision, "precise (the default), fast or reproducible")
        ->type_name("P");
}

void add_device(CLI::App& command, std::string& device) {
    command.add_option("--device", device, "auto (the default), or an id from 'flopwise devices'")
        ->type_name("D");
}

/// What every command that computes something has.
void add_run_options(CLI::App& command, std::string& output, std::string& device,
                     std::string& variant, bool& explain) {
    command
        .add_option("-o,--output", output,
                    "A .npy, .npz, .csv or .png file; by default or with -, CSV on standard output")
        ->type_name("FILE");
    add_device(command, device);
    command.add_option("--variant", variant, "auto, tune, or one that --explain lists")
        ->type_name("V");
    command
        .add_option_function<std::string>(
            "--memory-limit",
            [](const std::string& size) {
                parse_bytes(size, "--memory-limit");
                setenv("FLOPWISE_MEMORY_LIMIT", size.c_str(), 1);
            },
            "The most of a GPU's memory to use, such as 256MiB")
        ->type_name("SIZE");
    command.add_flag("--explain", explain, "Tell where and how it ran, on standard error");
}

CLI::Option* add_kernel_options(CLI::App& command, KernelRequest& kernel) {
    CLI::Option* text =
        command.add_option("KERNEL", kernel.file_or_text, "A .fw file, or the kernel's text")
            ->required();
    add_precision(command, kernel.precision);
    command
        .add_option("--entry", kernel.entry, "The function that is the kernel; by default the last")
        ->type_name("NAME");
    command.add_option("--dtype", kernel.dtype, "A formula's arithmetic: float32 or float64")
        ->type_name("TYPE");
    command
        .add_option("--outputs", kernel.outputs,
                    "The names that a formula assigns which are its outputs")
        ->type_name("A,B")
        ->delimiter(',')
        ->allow_extra_args(false);
    return text;
}

void add_table_options(CLI::App& command, TableRequest& tables) {
    command
        .add_option(
            "--separator", tables.separator,
            "Between a CSV's cells: a character, tab, space or none; by default it is found")
        ->type_name("C");
    command
        .add_option("--decimal", tables.decimal_mark,
                    "A CSV's decimal mark, . or , where that is in doubt")
        ->type_name("C");
    const auto add_choice = [&](const char* name, std::optional<bool>& choice, const char* help) {
        command
            .add_option_function<std::string>(
                name, [&choice](const std::string& answer) { choice = answer == "yes"; }, help)
            ->check(CLI::IsMember({"yes", "no"}))
            ->type_name("");
    };
    add_choice("--header", tables.has_header, "Whether a CSV's first row has its columns' names");
    add_choice("--comments", tables.has_comments,
               "Whether a CSV's lines that start with # are comments");
    command.add_option("--skip", tables.skipped_lines, "The number of lines above a CSV's table")
        ->check(CLI::Range(0, INT_MAX).description(""))
        ->type_name("N");
    command
        .add_option("--encoding", tables.encoding,
                    "A CSV's encoding, such as windows-1251 or shift_jis, to turn it into UTF-8")
        ->type_name("E");
}

void add_inputs(CLI::App& command, InputRequest& inputs) {
    command.add_option("INPUTS", inputs.values, "NAME=VALUE or FILE, for each input");
    command
        .add_option("--shape", inputs.shape,
                    "The shape, such as 1080,1920, where no array gives one")
        ->type_name("SHAPE");
    add_table_options(command, inputs.tables);
}

void add_run(CLI::App& app, RunRequest& request) {
    CLI::App& command = *app.add_subcommand("run", "Run a kernel on arrays");
    add_kernel_options(command, request.kernel);
    add_inputs(command, request.inputs);
    add_run_options(command, request.output, request.kernel.device, request.kernel.variant,
                    request.explain);
    command
        .add_option("--keep", request.inputs.kept_columns,
                    "CSV columns to carry to the output, as in id,date")
        ->type_name("COLUMNS");
    command.add_flag("--compress", request.compresses, "Deflate a .npz output");
    command.footer(run_examples);
    command.callback([&] { run(request); });
}

void add_check(CLI::App& app, CheckRequest& request) {
    CLI::App& command =
        *app.add_subcommand("check", "Measure a kernel's errors, and find their cause");
    add_kernel_options(command, request.kernel);
    add_inputs(command, request.inputs);
    add_device(command, request.kernel.device);
    command
        .add_option("--against", request.against, "A device to compare with, in place of the truth")
        ->type_name("D");
    command.add_option("--max-ulp", request.max_ulp, "Fail if any error is larger")->type_name("N");
    command
        .add_option("--samples", request.samples, "How many elements of a large output to compare")
        ->type_name("N");
    command.add_flag("--json", request.as_json, "Print the figures as JSON");
    command.footer(check_examples);
    command.callback([&] { check(request); });
}

void add_matmul(CLI::App& app, MatmulRequest& request) {
    CLI::App& command = *app.add_subcommand("matmul", "Multiply matrices, or batches of them");
    command.add_option("A", request.a, "The left factor")->required();
    command.add_option("B", request.b, "The right factor")->required();
    add_run_options(command, request.output, request.device, request.variant, request.explain);
    add_precision(command, request.precision);
    command
        .add_option("--method", request.method,
                    "auto (the default), naive, transposed, tiled, vendor or split")
        ->type_name("M");
    command.add_option("--alpha", request.alpha, "Multiplies the product; 1 by default")
        ->type_name("X");
    command.add_option("--add", request.c, "A matrix to add to the product")->type_name("C");
    command.add_option("--beta", request.beta, "Multiplies C; 1 by default")->type_name("X");
    add_table_options(command, request.tables);
    command.footer(matmul_examples);
    command.callback([&] { matmul(request); });
}

void add_bench(CLI::App& app, BenchRequest& request) {
    CLI::App& command =
        *app.add_subcommand("bench", "Time a kernel on every device, and tell where the GPU wins");
    CLI::Option* kernel = add_kernel_options(command, request.kernel)->required(false);
    add_inputs(command, request.inputs);
    CLI::Option* suite =
        command.add_option("--suite", request.suite, "In place of a kernel: maps or matmul")
            ->type_name("S")
            ->excludes(kernel);
    command
        .add_option("--from", request.saved,
                    "In place of timing anything: a file that --json wrote")
        ->type_name("FILE")
        ->excludes(kernel)
        ->excludes(suite);
    command.add_option("--device", request.devices, "Only these, beside cpu, as in cuda,vulkan")
        ->type_name("D");
    command
        .add_option("--sizes", request.sizes, "As in 2^12:2^24, the default for maps, or 1000,1e6")
        ->type_name("N");
    command.add_flag("--quick", request.is_quick,
                     "Take fewer sizes and samples, and end within 30 s");
    command.add_option("--report", request.report, "Write a page of charts")
        ->type_name("FILE.html");
    command.add_flag("--json", request.as_json, "Print the figures as JSON");
    command.footer(bench_examples);
    command.callback([&] { run_bench(request); });
}

void add_export(CLI::App& app, KernelRequest& kernel, ExportOptions& options) {
    CLI::App& command =
        *app.add_subcommand("export", "Write a kernel as source that needs no flopwise");
    add_kernel_options(command, kernel);
    command.add_option("--target", options.target, join(emit::export_target_names()))
        ->required()
        ->type_name("T");
    command.add_option("--name", options.name, "Of the files, and of what they declare")
        ->required()
        ->type_name("NAME");
    command.add_option("-o,--output", options.folder, "The folder; by default this one")
        ->type_name("DIR");
    command.add_option("--uniform", options.uniforms, "The inputs that are passed by value")
        ->type_name("A,B")
        ->delimiter(',')
        ->allow_extra_args(false);
    command
        .add_option("--shape", options.shapes,
                    "Names the lengths, as in rows,columns, or those of one input, as in a=rows,3")
        ->type_name("SHAPE")
        ->allow_extra_args(false);
    command
        .add_option("--variant", kernel.variant, "For gles and metal: the only packing to write")
        ->type_name("V");
    command.add_flag("--fma", options.fma, "For c: fuse products and sums, for CPUs that have FMA");
    command.footer(export_examples);
    command.callback([&] { export_kernel(kernel, options); });
}

/// `-x**2` is a kernel, not an option. A space in front keeps the parser from taking it for one.
std::vector<std::string> reversed_arguments(std::span<char*> given) {
    std::vector<std::string> arguments(given.rbegin(), given.rend());
    // `help run` is `run --help`.
    if (!arguments.empty() && arguments.back() == "help") {
        arguments.pop_back();
        arguments.insert(arguments.begin(), "--help");
    }
    for (std::string& argument : arguments) {
        const bool is_option = argument.starts_with("--") || argument == "-h" || argument == "-o";
        if (argument.size() > 1 && argument.starts_with('-') && !is_option) argument.insert(0, " ");
    }
    return arguments;
}

int dispatch(std::span<char*> arguments) {
    CLI::App app("flopwise runs a numeric function on arrays, on the CPU's vector units or a GPU.",
                 "flopwise");
    app.set_version_flag("--version", "flopwise " FLOPWISE_VERSION);
    app.require_subcommand(1);

    RunRequest run_request;
    add_run(app, run_request);
    CheckRequest check_request;
    add_check(app, check_request);
    BenchRequest bench_request;
    add_bench(app, bench_request);
    MatmulRequest matmul_request;
    add_matmul(app, matmul_request);

    KernelRequest kernel;
    std::string target;
    CLI::App& emit_command = *app.add_subcommand("emit", "Print the code generated for a kernel");
    add_kernel_options(emit_command, kernel);
    emit_command.add_option("--target", target, join(emit::target_names()))
        ->required()
        ->type_name("T");
    emit_command.add_option("--variant", kernel.variant, "One that run --explain lists")
        ->type_name("V");
    emit_command.callback([&] { emit(kernel, target); });

    ExportOptions export_options;
    add_export(app, kernel, export_options);

    bool as_json = false;
    CLI::App& devices =
        *app.add_subcommand("devices", "List the devices, and what the missing ones need");
    devices.add_flag("--json", as_json, "Print the usable ones as JSON");
    devices.callback([&] { list_devices(as_json); });

    CLI::App& cache = *app.add_subcommand("cache", "Look after the cache of compiled kernels");
    cache.require_subcommand(1);
    cache.add_subcommand("info", "Show where it is and how large")->callback(show_cache);
    cache.add_subcommand("clear", "Empty it")->callback(clear_cache);

    std::string shell;
    CLI::App& completion =
        *app.add_subcommand("completion", "Print a shell's script for completing these commands");
    completion.add_option("SHELL", shell, "bash, zsh or fish")
        ->required()
        ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""));
    completion.callback([&] { print(completion_script(app, shell)); });
    // Installing runs it.
    app.add_subcommand("man-page")->group("")->callback([&] { print(man_page(app)); });

    try {
        app.parse(reversed_arguments(arguments));
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() == 0) return app.exit(error);
        if (app.get_subcommands().empty()) {
            const std::vector<std::string> commands{"run",     "check", "bench",
                                                    "matmul",  "emit",  "export",
                                                    "devices", "cache", "completion"};
            fail(ErrorKind::argument, "{}; the commands are {}, and --help tells more{}",
                 arguments.empty() ? "no command given"
                                   : fmt::format("unknown command '{}'", arguments[0]),
                 join(commands), arguments.empty() ? "" : did_you_mean(arguments[0], commands));
        }
        fail(ErrorKind::argument, "{}; see 'flopwise {} --help'", error.what(),
             app.get_subcommands()[0]->get_name());
    }
    return 0;
}

/// A message may quote a file in any encoding.
void report(const char* kind, const char* message) {
    std::fprintf(stderr, "flopwise: %s: %s\n", kind, formats::printable(message).c_str());
}

}  // namespace

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
        std::fflush(stdout) != 0) {
        fail(ErrorKind::file, "cannot write to standard output: {}",
             std::generic_category().message(errno));
    }
}

}  // namespace fw::cli

int main(int argc, char** argv) try {
    fw::set_warning_handler(
        [](const std::string& message) { fw::cli::report("warning", message.c_str()); });
    return fw::cli::dispatch(std::span(argv, argc).subspan(1));
} catch (const fw::Error& error) {
    fw::cli::report("error", error.what());
    const bool is_wrong_call =
        error.kind() == fw::ErrorKind::kernel || error.kind() == fw::ErrorKind::argument;
    return is_wrong_call ? fw::cli::wrong_call : fw::cli::failed_run;
} catch (const std::bad_alloc&) {
    fw::cli::report("error", "out of memory");
    return fw::cli::failed_run;
} catch (const std::exception& error) {
    fw::cli::report("error", error.what());
    return fw::cli::failed_run;
}
