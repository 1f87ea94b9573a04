// NVIDIA's libraries: CUB's sum, scan and radix sort, cuBLAS's SGEMM, and a copy.

#include <cub/cub.cuh>
#include <cublas_v2.h>

// These match benches/algo/main.rs.
__host__ __device__ inline float balanced(size_t i, size_t period) {
    float size = float(i / 2 % period % 7 + 1);
    return i % 2 ? -size : size;
}

std::shared_ptr<float> balanced_inputs(size_t len, size_t period) {
    return generate<float>(len, [=] __device__(size_t i) { return balanced(i, period); });
}

// A CUB call, with its scratch memory allocated beforehand. It has run once.
template <class F> Run with_scratch(F call) {
    size_t bytes = 0;
    ok(call(nullptr, bytes));
    auto scratch = allocate<char>(bytes);
    Run run = [=] {
        size_t size = bytes;
        ok(call(scratch.get(), size));
    };
    run();
    return run;
}

Run prepare_sum(size_t len) {
    auto x = balanced_inputs(len, LONG_PERIOD), out = inputs(1, LONG_PERIOD);
    Run run = with_scratch([=](void *scratch, size_t &bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, x.get(), out.get(), int(len));
    });
    check(out.get(), 1, [] __device__(size_t) { return 0.0f; });
    return run;
}

Run prepare_scan(size_t len) {
    auto x = balanced_inputs(len, LONG_PERIOD), out = inputs(len, LONG_PERIOD);
    Run run = with_scratch([=](void *scratch, size_t &bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, x.get(), out.get(), int(len));
    });
    check(out.get(), len, [] __device__(size_t i) { return i % 2 ? 0.0f : balanced(i, LONG_PERIOD); });
    return run;
}

Run prepare_sort(size_t len) {
    auto keys = generate<uint32_t>(len, [] __device__(size_t i) { return random_index(i, 1ull << 32); });
    auto out = allocate<uint32_t>(len);
    Run run = with_scratch([=](void *scratch, size_t &bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys.get(), out.get(), int(len));
    });
    uint32_t *sorted = out.get();
    check(sorted, len, [=] __device__(size_t i) { return max(sorted[i], i ? sorted[i - 1] : sorted[0]); });
    return run;
}

Run prepare_matmul(size_t n) {
    static cublasHandle_t handle;
    require(handle || cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS, "cuBLAS does not start");
    // This mode keeps to f32 arithmetic, with no TF32.
    cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH);
    auto a = balanced_inputs(n * n, LONG_PERIOD), b = balanced_inputs(n * n, SHORT_PERIOD), c = allocate<float>(n * n);
    Run run = [=] {
        float one = 1, zero = 0;
        cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b.get(), n, a.get(), n, &zero, c.get(), n);
    };
    run();
    const float *left = a.get(), *right = b.get();
    check(c.get(), n * n, [=] __device__(size_t i) {
        float sum = 0;
        for (size_t k = 0; k < n; k++)
            sum += left[i / n * n + k] * right[k * n + i % n];
        return sum;
    });
    return run;
}

Run prepare(const std::string &work, const Extents &extents) {
    const std::pair<const char *, Run (*)(size_t)> works[] = {
        {"sum", prepare_sum},   {"scan", prepare_scan},     {"sort", prepare_sort},
        {"copy", plain_copy}, {"matmul", prepare_matmul},
    };
    for (auto [name, prepare_work] : works)
        if (work == name)
            return prepare_work(extents[0]);
    require(false, "no work is called " + work);
    return nullptr;
}

int main() { return serve(prepare); }
