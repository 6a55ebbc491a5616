#pragma once

#include <optional>
#include <span>
#include <string>

namespace fw {

/// A driver loaded at run time. It is private to flopwise (RTLD_LOCAL), so that it cannot clash
/// with another copy in the process, and is never unloaded, because few drivers survive that.
class SharedLibrary {
public:
    /// The first of the names or paths that loads.
    static std::optional<SharedLibrary> open_first(std::span<const std::string> candidates);

    /// Nothing if the environment variable is unset. Throws a device error if it does not load.
    static std::optional<SharedLibrary> open_named_by(const char* variable);

    /// Points `function` at the symbol, or throws a device error that names it.
    template <class Function>
    void bind(Function*& function, const char* symbol) const {
        function = reinterpret_cast<Function*>(find(symbol));
    }

    const std::string& name() const { return name_; }

    /// Of the file that defines `symbol`.
    std::string path(const char* symbol) const;
    /// That file's path, size and time. Any upgrade changes it.
    std::string fingerprint(const char* symbol) const;

private:
    SharedLibrary(void* handle, std::string name) : handle_(handle), name_(std::move(name)) {}
    void* find(const char* symbol) const;

    void* handle_;
    std::string name_;
};

}  // namespace fw

// A driver's functions are listed once, as X(name, Result(Arguments)). These expand the list.
#define FW_DECLARE_FUNCTION(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
#define FW_BIND_FUNCTION(name, ...) library.bind(name, #name);
// Or as X(name), where the driver's own header declares them.
#define FW_DECLARE_AS_IN_HEADER(name) \
    decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
#define FW_BIND_DECLARED(name) library.bind(name, #name);
