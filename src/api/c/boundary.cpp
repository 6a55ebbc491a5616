#include "api/c/boundary.h"

#include "support/process.h"

namespace fw::c {
namespace {

/// Keeping it must not fail, even when memory has run out.
struct LastError {
    std::string kept;
    const char* text = "";
};

fw_status failed(fw_status status, const char* message) noexcept {
    try {
        auto& last = per_thread<LastError>();
        last.text = "out of memory";
        last.text = (last.kept = message).c_str();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the status still tells
    }
    return status;
}

}  // namespace

fw_status guarded(FunctionRef<void()> action) noexcept try {
    action();
    return FW_OK;
} catch (const Error& error) {
    static_assert(static_cast<int>(ErrorKind::internal) + 1 == FW_ERROR_INTERNAL);
    return failed(static_cast<fw_status>(static_cast<int>(error.kind()) + 1), error.what());
} catch (const Cancelled&) {
    return failed(FW_CANCELLED, "the call was cancelled");
} catch (const std::bad_alloc&) {
    return failed(FW_ERROR_MEMORY, "out of memory");
} catch (const std::exception& error) {
    return failed(FW_ERROR_INTERNAL, error.what());
} catch (...) {
    return failed(FW_ERROR_INTERNAL, "a callback threw an exception");
}

void hand_over(const Event& event, fw_event** place) {
    if (place == nullptr) return event.wait();
    *place = new fw_event{event};
}

}  // namespace fw::c

using namespace fw::c;

const char* fw_version() {
    return fw::version();
}

const char* fw_last_error() try {
    return fw::per_thread<LastError>().text;
} catch (const std::bad_alloc&) {
    return "out of memory";
}

fw_status fw_on_warning(void (*handler)(void*, const char*), void* user) {
    return guarded([&] {
        fw::on_warning([=](const std::string& message) {
            if (handler != nullptr) handler(user, message.c_str());
        });
    });
}

fw_status fw_event_wait(const fw_event* event) {
    return guarded([&] { given(event, "event").event.wait(); });
}

fw_status fw_event_poll(const fw_event* event, int* has_ended) {
    return guarded(
        [&] { given(has_ended, "has_ended") = given(event, "event").event.poll() ? 1 : 0; });
}

fw_status fw_event_then(const fw_event* event, void (*callback)(void*, fw_status, const char*),
                        void* user) {
    return guarded([&] {
        given(callback, "callback");
        given(event, "event").event.then([=](const std::exception_ptr& failure) {
            const fw_status status = guarded([&] {
                if (failure) std::rethrow_exception(failure);
            });
            callback(user, status, failure ? fw_last_error() : "");
        });
    });
}

void fw_event_free(fw_event* event) {
    delete event;
}
