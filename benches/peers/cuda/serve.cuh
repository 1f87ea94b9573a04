// What every CUDA peer shares: the inputs, and the line protocol of benches/support/process.rs.
// The benchmark puts this in front of a peer's source.

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

using Extents = std::vector<size_t>;
// Queues the work once.
using Run = std::function<void()>;

inline void require(bool holds, const std::string &otherwise) {
    if (!holds) {
        std::cerr << "CUDA peer: " << otherwise << std::endl;
        std::exit(1);
    }
}

inline void ok(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

// Zeroed device memory, freed with the last copy of the pointer.
template <class T> std::shared_ptr<T> allocate(size_t len) {
    T *memory;
    ok(cudaMalloc(&memory, len * sizeof(T)));
    ok(cudaMemset(memory, 0, len * sizeof(T)));
    return {memory, cudaFree};
}

// These match benches/support/data.rs.
constexpr float FACTOR = 2.0f;
constexpr size_t LONG_PERIOD = 1021, SHORT_PERIOD = 509;

__host__ __device__ inline float input(size_t i, size_t period) { return float(i % period + 1); }

__host__ __device__ inline uint32_t random_index(size_t i, size_t bound) {
    uint64_t mixed = (i + 1) * 0x9e3779b97f4a7c15ull;
    mixed = (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9ull;
    return uint32_t((mixed >> 32) * bound >> 32);
}

template <class F> __global__ void for_each_index(size_t len, F visit) {
    for (size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x; i < len; i += size_t(gridDim.x) * blockDim.x)
        visit(i);
}

// Device memory that holds value(i), where value is a __device__ lambda.
template <class T, class F> std::shared_ptr<T> generate(size_t len, F value) {
    std::shared_ptr<T> memory = allocate<T>(len);
    T *out = memory.get();
    for_each_index<<<4096, 256>>>(len, [=] __device__(size_t i) { out[i] = value(i); });
    return memory;
}

inline std::shared_ptr<float> inputs(size_t len, size_t period) {
    return generate<float>(len, [=] __device__(size_t i) { return input(i, period); });
}

// Exits unless found[i] == expected(i) throughout, where expected is a __device__ lambda.
template <class T, class F> void check(const T *found, size_t len, F expected) {
    std::shared_ptr<unsigned> counter = allocate<unsigned>(1);
    unsigned *wrong = counter.get(), count;
    for_each_index<<<4096, 256>>>(len, [=] __device__(size_t i) {
        if (found[i] != expected(i))
            atomicAdd(wrong, 1);
    });
    ok(cudaGetLastError());
    ok(cudaMemcpy(&count, wrong, sizeof count, cudaMemcpyDeviceToHost));
    require(count == 0, std::to_string(count) + " elements are wrong");
}

// A copy of `len` floats, which many peers take as the limit of bandwidth.
inline Run plain_copy(size_t len) {
    auto x = inputs(len, LONG_PERIOD), out = allocate<float>(len);
    Run run = [=] { ok(cudaMemcpyAsync(out.get(), x.get(), len * sizeof(float), cudaMemcpyDeviceToDevice)); };
    run();
    check(out.get(), len, [] __device__(size_t i) { return input(i, LONG_PERIOD); });
    return run;
}

// Seconds for each of `runs` queued runs, by the host's clock.
inline double seconds(const Run &run, unsigned runs) {
    auto start = std::chrono::steady_clock::now();
    for (unsigned k = 0; k < runs; k++)
        run();
    ok(cudaGetLastError());
    ok(cudaDeviceSynchronize());
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
}

inline Run fastest(const std::vector<Run> &variants) {
    Run best;
    double least = 1e30;
    for (const Run &variant : variants) {
        seconds(variant, 1);
        double time = seconds(variant, 8);
        if (time < least)
            least = time, best = variant;
    }
    return best;
}

// Answers requests until the input ends. `prepare` sets a problem up and checks its result. The last
// two problems are kept, so that two can be measured in turn.
inline int serve(Run (*prepare)(const std::string &work, const Extents &extents)) {
    std::pair<std::string, Run> recent[2];
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream words(line);
        unsigned runs;
        std::string work;
        words >> runs >> work;
        Extents extents;
        for (size_t extent; words >> extent;)
            extents.push_back(extent);
        std::string problem = line.substr(line.find(' '));
        if (recent[0].first != problem)
            std::swap(recent[0], recent[1]);
        if (recent[0].first != problem) {
            recent[0].second = nullptr;
            recent[0] = {problem, prepare(work, extents)};
        }
        std::printf("%e\n", seconds(recent[0].second, runs));
        std::fflush(stdout);
    }
    return 0;
}
