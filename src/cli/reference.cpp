#include "cli/reference.h"

#include <fmt/ranges.h>

#include <regex>

namespace fw::cli {
namespace {

/// Those that --help lists.
std::vector<const CLI::App*> subcommands_of(const CLI::App& app) {
    return app.get_subcommands([](const CLI::App* own) { return !own->get_group().empty(); });
}

/// What may follow its name.
std::string words_after(const CLI::App& command) {
    std::vector<std::string> words;
    for (const CLI::App* own : subcommands_of(command)) words.push_back(own->get_name());
    for (const CLI::Option* option : command.get_options()) {
        for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
    }
    return fmt::format("{}", fmt::join(words, " "));
}

std::string for_bash(const CLI::App& app) {
    std::string cases;
    for (const CLI::App* command : subcommands_of(app))
        cases +=
            fmt::format("    *:{}) words='{}' ;;\n", command->get_name(), words_after(*command));
    // Where no word fits, the shell offers files.
    return fmt::format(R"(_flopwise() {{
    local words typed=${{COMP_WORDS[COMP_CWORD]}}
    case $COMP_CWORD:${{COMP_WORDS[1]}} in
    1:*) words='{}' ;;
{}    esac
    if [[ $typed != -* ]]; then words=${{words%%--*}}; fi
    COMPREPLY=($(compgen -W "$words" -- "$typed"))
}}
complete -o default -F _flopwise flopwise
)",
                       words_after(app), cases);
}

std::string for_fish(const CLI::App& app) {
    const auto quoted = [](const std::string& text) {
        return std::regex_replace(text, std::regex("['\\\\]"), "\\$&");
    };
    std::string script;
    for (const CLI::App* command : subcommands_of(app)) {
        const std::string& name = command->get_name();
        script += fmt::format("complete -c flopwise -n __fish_use_subcommand -f -a {} -d '{}'\n",
                              name, quoted(command->get_description()));
        const std::string within =
            fmt::format("complete -c flopwise -n '__fish_seen_subcommand_from {}'", name);
        for (const CLI::App* own : subcommands_of(*command))
            script += fmt::format("{} -f -a {}\n", within, own->get_name());
        for (const CLI::Option* option : command->get_options()) {
            for (const std::string& word : option->get_lnames())
                script += fmt::format("{} -l {} -d '{}'\n", within, word,
                                      quoted(option->get_description()));
        }
    }
    return script;
}

/// Text that roff prints as it is.
std::string in_roff(const std::string& text) {
    return std::regex_replace(std::regex_replace(text, std::regex("-"), "\\-"), std::regex("'"),
                              "\\(aq");
}

void describe(std::string& page, const CLI::App& command, const std::string& path) {
    page += fmt::format(".SS {}\n{}.\n", path, in_roff(command.get_description()));
    for (const CLI::Option* option : command.get_options()) {
        if (option == command.get_help_ptr()) continue;
        page += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n",
                            in_roff(option->get_name(option->get_positional(), true)),
                            option->get_positional() || option->get_expected_max() == 0
                                ? ""
                                : in_roff(option->get_type_name()),
                            in_roff(option->get_description()));
    }
    if (!command.get_footer().empty())
        page += fmt::format(".PP\n.nf\n{}\n.fi\n", in_roff(command.get_footer()));
    for (const CLI::App* own : subcommands_of(command))
        describe(page, *own, path + " " + own->get_name());
}

}  // namespace

std::string completion_script(const CLI::App& app, const std::string& shell) {
    if (shell == "fish") return for_fish(app);
    return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") + for_bash(app);
}

std::string man_page(const CLI::App& app) {
    std::string page = fmt::format(R"(.TH FLOPWISE 1 "" "flopwise {}"
.SH NAME
flopwise \- GPU computing without the ceremony
.SH SYNOPSIS
\fBflopwise\fR \fICOMMAND\fR [\fIARGUMENTS\fR]
.SH DESCRIPTION
{}
.SH COMMANDS
)",
                                   FLOPWISE_VERSION, in_roff(app.get_description()));
    for (const CLI::App* command : subcommands_of(app))
        describe(page, *command, command->get_name());
    return page + R"(.SH EXIT STATUS
0 on success, 2 for a mistake in the kernel or the arguments, and 1 for any other failure.
.SH SEE ALSO
The manual, in share/doc/flopwise/docs.
)";
}

}  // namespace fw::cli
