// The few calls that let examples.py time flopwise in the same process as its peers.
#include <flopwise/flopwise.hpp>

#include <list>

namespace {

struct Job {
    fw::Device device;
    fw::Kernel kernel;
    std::list<fw::Array> arrays = {};
    std::list<fw::Over> shapes = {};
    std::vector<fw::Arg> args = {};
};

}  // namespace

// An error ends the benchmark, through std::terminate, which shows its message.
#pragma GCC visibility push(default)
extern "C" {

Job* job_create(const char* text, const char* device, bool is_formula, bool is_fast) noexcept {
    const auto dtype = is_formula ? std::optional(fw::DType::float32) : std::nullopt;
    return std::make_unique<Job>(
               Job{fw::Device(device),
                   fw::Kernel(text,
                              {.device = device,
                               .precision = is_fast ? fw::Precision::fast : fw::Precision::precise,
                               .dtype = dtype})})
        .release();
}

void job_destroy(Job* job) noexcept {
    delete job;
}

void job_add_number(Job* job, double number) noexcept {
    job->args.emplace_back(number);
}

void job_add_shape(Job* job, const std::int64_t* shape, int rank) noexcept {
    job->args.emplace_back(job->shapes.emplace_back(fw::Over{{shape, shape + rank}}));
}

/// The CPU uses it where it is, and a GPU gets a copy.
void job_add_array(Job* job, void* data, fw::DType dtype, const std::int64_t* shape,
                   int rank) noexcept {
    const fw::Array host = fw::Array::view(data, dtype, {shape, shape + rank});
    job->args.emplace_back(
        job->arrays.emplace_back(job->device.id() == "cpu" ? host : job->device.upload(host)));
}

/// With `swaps`, each launch's last array is the next one's first.
void job_run(Job* job, int launches, bool swaps) noexcept {
    for (int i = 1; i <= launches; ++i) {
        const fw::Event done = job->kernel.launch_list(job->args);
        if (i == launches) done.wait();
        if (swaps) std::swap(job->arrays.front(), job->arrays.back());
    }
}

void job_read(Job* job, int array, void* to) noexcept {
    const fw::Array& from = *std::next(job->arrays.begin(), array);
    from.download(fw::Array::view(to, from.dtype(), from.shape()));
}

/// Batches of square matrices in the host's memory.
void multiply(fw::Method method, fw::DType dtype, std::int64_t batches, std::int64_t n, void* a,
              void* b, void* c) noexcept {
    const auto view = [&](void* data) { return fw::Array::view(data, dtype, {batches, n, n}); };
    matmul(view(a), view(b), view(c), {.device = "cpu", .method = method});
}
}
#pragma GCC visibility pop
