// NVIDIA's libraries: cuFFT, cuBLAS's products of 16-bit floats, and a copy.

#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cufft.h>

// The first extent is the batch, and the others are transformed.
Run prepare_fft(const Extents &extents) {
    std::vector<int> shape(extents.begin() + 1, extents.end());
    size_t each = 1;
    for (int extent : shape)
        each *= extent;
    size_t len = each * extents[0], fastest = shape.back();
    // One wave along the fastest axis, whose transform is a single peak.
    auto x = generate<float2>(len, [=] __device__(size_t i) {
        float half_turns = 2.0f * (i % fastest) / fastest;
        return make_float2(cospif(half_turns), sinpif(half_turns));
    });
    auto y = allocate<float2>(len);
    std::shared_ptr<cufftHandle> plan(new cufftHandle, [](cufftHandle *plan) { cufftDestroy(*plan), delete plan; });
    cufftResult status =
        cufftPlanMany(plan.get(), shape.size(), shape.data(), nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, extents[0]);
    require(status == CUFFT_SUCCESS, "cuFFT makes no plan");
    Run run = [=] { cufftExecC2C(*plan, x.get(), y.get(), CUFFT_FORWARD); };
    run();
    const float2 *result = y.get();
    auto percent = generate<int>(len, [=] __device__(size_t i) {
        return __float2int_rn(100 * hypotf(result[i].x, result[i].y) / each);
    });
    check(percent.get(), len, [=] __device__(size_t i) { return i % each == 1 ? 100 : 0; });
    return run;
}

// This matches benches/numbers/products.rs.
__host__ __device__ inline float small(size_t i, size_t period) { return float(i % period % 4) - 1.5f; }

// A product of 16-bit floats, which are added in f32.
template <class T> Run prepare_gemm(size_t n, cudaDataType type) {
    static cublasHandle_t handle;
    require(handle || cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS, "cuBLAS does not start");
    auto a = generate<T>(n * n, [] __device__(size_t i) { return T(small(i, LONG_PERIOD)); });
    auto b = generate<T>(n * n, [] __device__(size_t i) { return T(small(i, SHORT_PERIOD)); });
    auto c = allocate<T>(n * n);
    Run run = [=] {
        float one = 1, zero = 0;
        cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b.get(), type, n, a.get(), type, n, &zero, c.get(),
                     type, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    };
    run();
    const T *product = c.get();
    auto wide = generate<float>(n * n, [=] __device__(size_t i) { return float(product[i]); });
    check(wide.get(), n * n, [=] __device__(size_t i) {
        float sum = 0;
        for (size_t k = 0; k < n; k++)
            sum += small(i / n * n + k, LONG_PERIOD) * small(k * n + i % n, SHORT_PERIOD);
        return float(T(sum));
    });
    return run;
}

Run prepare(const std::string &work, const Extents &extents) {
    if (work == "fft")
        return prepare_fft(extents);
    if (work == "f16")
        return prepare_gemm<__half>(extents[0], CUDA_R_16F);
    if (work == "bf16")
        return prepare_gemm<__nv_bfloat16>(extents[0], CUDA_R_16BF);
    require(work == "copy", "no work is called " + work);
    return plain_copy(extents[0]);
}

int main() { return serve(prepare); }
