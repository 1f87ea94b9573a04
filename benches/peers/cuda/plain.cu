// The plain kernels in CUDA, one element for each thread, with 32-bit indices and the fastest of
// several block sizes; and the copies and the vectorised triad that set the pace of the memory.

#include <cublas_v2.h>
#include <curand.h>

// A row-major array of rank N. The arrays of a launch share it, and so share one offset.
template <int N> struct Layout {
    unsigned extent[N], stride[N];

    __device__ unsigned offset(unsigned i) const {
        if constexpr (N == 1)
            return i;
        unsigned at = 0;
#pragma unroll
        for (int k = N - 1; k > 0; k--) {
            at += i % extent[k] * stride[k];
            i /= extent[k];
        }
        return at + i * stride[0];
    }
};

template <int N, bool TRIAD>
__global__ void stream(Layout<N> layout, unsigned len, float s, const float *__restrict__ a,
                       const float *__restrict__ b, float *__restrict__ out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) {
        unsigned at = layout.offset(i);
        out[at] = TRIAD ? b[at] + s * a[at] : s * a[at];
    }
}

// RUNS vectors for each thread, a block's width apart, with the loads first and no edge mask. With
// STREAMING, the accesses are marked as of no use to the cache.
template <int RUNS, bool STREAMING>
__global__ void vector_triad(float s, const float4 *__restrict__ a, const float4 *__restrict__ b,
                             float4 *__restrict__ out) {
    unsigned first = blockIdx.x * blockDim.x * RUNS + threadIdx.x;
    float4 x[RUNS], y[RUNS];
#pragma unroll
    for (int k = 0; k < RUNS; k++) {
        unsigned i = first + k * blockDim.x;
        x[k] = STREAMING ? __ldcs(a + i) : a[i];
        y[k] = STREAMING ? __ldcs(b + i) : b[i];
    }
#pragma unroll
    for (int k = 0; k < RUNS; k++) {
        float4 sum = {y[k].x + s * x[k].x, y[k].y + s * x[k].y, y[k].z + s * x[k].z, y[k].w + s * x[k].w};
        if (STREAMING)
            __stcs(out + first + k * blockDim.x, sum);
        else
            out[first + k * blockDim.x] = sum;
    }
}

__global__ void stencil(unsigned n, const float *__restrict__ u, float *__restrict__ out) {
    unsigned x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    unsigned y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    unsigned z = 1 + blockIdx.z * blockDim.z + threadIdx.z;
    if (x < n - 1 && y < n - 1 && z < n - 1) {
        unsigned i = (z * n + y) * n + x;
        out[i] = u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n] - 6.0f * u[i];
    }
}

__global__ void gather(const float *__restrict__ x, const unsigned *__restrict__ idx, float *__restrict__ y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = x[idx[i]];
}

constexpr unsigned BLOCKS[] = {128, 256, 512, 1024};

unsigned blocks(size_t items, unsigned block) { return unsigned((items + block - 1) / block); }

// The fastest variant, with `out` holding what it alone wrote.
Run winner(const std::vector<Run> &variants, float *out, size_t len) {
    Run best = fastest(variants);
    ok(cudaMemset(out, 0, len * sizeof(float)));
    best();
    return best;
}

template <int N, bool TRIAD> Run prepare_stream(const Extents &extents) {
    Layout<N> layout;
    size_t len = 1;
    for (int k = N - 1; k >= 0; k--)
        layout.extent[k] = extents[k], layout.stride[k] = len, len *= extents[k];
    auto a = inputs(len, LONG_PERIOD), b = inputs(len, SHORT_PERIOD), out = allocate<float>(len);
    std::vector<Run> variants;
    for (unsigned block : BLOCKS)
        variants.push_back([=] {
            stream<N, TRIAD><<<blocks(len, block), block>>>(layout, len, FACTOR, a.get(), b.get(), out.get());
        });
    Run best = winner(variants, out.get(), len);
    check(out.get(), len, [] __device__(size_t i) {
        return (TRIAD ? input(i, SHORT_PERIOD) : 0.0f) + FACTOR * input(i, LONG_PERIOD);
    });
    return best;
}

template <bool TRIAD> Run prepare_any_rank(const Extents &extents) {
    if (extents.size() == 1)
        return prepare_stream<1, TRIAD>(extents);
    if (extents.size() == 4)
        return prepare_stream<4, TRIAD>(extents);
    require(extents.size() == 5, "the rank is not 1, 4 or 5");
    return prepare_stream<5, TRIAD>(extents);
}

Run prepare_vector_triad(size_t len) {
    require(len % (4 * 4 * 1024) == 0, "the vectorised triad has no edge mask");
    auto a = inputs(len, LONG_PERIOD), b = inputs(len, SHORT_PERIOD), out = allocate<float>(len);
    using Kernel = void (*)(float, const float4 *, const float4 *, float4 *);
    const std::pair<Kernel, unsigned> kernels[] = {
        {vector_triad<1, false>, 1}, {vector_triad<2, false>, 2}, {vector_triad<4, false>, 4},
        {vector_triad<1, true>, 1},  {vector_triad<2, true>, 2},  {vector_triad<4, true>, 4}};
    std::vector<Run> variants;
    for (auto kernel : kernels)
        for (unsigned block : BLOCKS)
            variants.push_back([=] {
                kernel.first<<<len / (4 * kernel.second * block), block>>>(FACTOR, (const float4 *)a.get(),
                                                                           (const float4 *)b.get(), (float4 *)out.get());
            });
    Run best = winner(variants, out.get(), len);
    check(out.get(), len, [] __device__(size_t i) { return input(i, SHORT_PERIOD) + FACTOR * input(i, LONG_PERIOD); });
    return best;
}

Run prepare_stencil(size_t n) {
    size_t len = n * n * n;
    auto u = inputs(len, LONG_PERIOD), out = allocate<float>(len);
    std::vector<Run> variants;
    for (dim3 block : {dim3(32, 4, 2), dim3(32, 4, 4), dim3(32, 8, 1), dim3(64, 2, 2), dim3(64, 4, 1), dim3(64, 4, 2),
                       dim3(128, 1, 1), dim3(128, 2, 1), dim3(128, 2, 2), dim3(256, 1, 1), dim3(512, 1, 1)}) {
        dim3 grid(blocks(n - 2, block.x), blocks(n - 2, block.y), blocks(n - 2, block.z));
        variants.push_back([=] { stencil<<<grid, block>>>(n, u.get(), out.get()); });
    }
    Run best = winner(variants, out.get(), len);
    check(out.get(), len, [=] __device__(size_t i) {
        float sum = -6.0f * input(i, LONG_PERIOD);
        for (size_t step = 1; step < len; step *= n) {
            size_t place = i / step % n;
            if (place == 0 || place == n - 1)
                return 0.0f;
            sum += input(i - step, LONG_PERIOD) + input(i + step, LONG_PERIOD);
        }
        return sum;
    });
    return best;
}

Run prepare_gather(size_t len, size_t table) {
    require(len % 1024 == 0, "the gather has no edge mask");
    auto x = inputs(table, LONG_PERIOD), y = allocate<float>(len);
    auto idx = generate<unsigned>(len, [=] __device__(size_t i) { return random_index(i, table); });
    std::vector<Run> variants;
    for (unsigned block : BLOCKS)
        variants.push_back([=] { gather<<<len / block, block>>>(x.get(), idx.get(), y.get()); });
    Run best = winner(variants, y.get(), len);
    check(y.get(), len, [=] __device__(size_t i) { return input(random_index(i, table), LONG_PERIOD); });
    return best;
}

__global__ void relax(const float *__restrict__ distances, int n, int k, float *__restrict__ shorter) {
    int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
    shorter[i * n + j] = fminf(distances[i * n + j], distances[i * n + k] + distances[k * n + j]);
}

// Each launch takes the next k.
Run prepare_relax(size_t n) {
    require(n % 256 == 0, "the step has no edge mask");
    auto distances = inputs(n * n, LONG_PERIOD), shorter = allocate<float>(n * n);
    auto step = std::make_shared<size_t>(0);
    std::vector<Run> variants;
    for (dim3 block : {dim3(32, 8), dim3(32, 16), dim3(32, 32), dim3(128, 1), dim3(256, 1), dim3(256, 4)})
        variants.push_back([=] {
            *step = (*step + 1) % n;
            relax<<<dim3(n / block.x, n / block.y), block>>>(distances.get(), n, *step, shorter.get());
        });
    Run best = winner(variants, shorter.get(), n * n);
    check(shorter.get(), n * n, [n, k = *step] __device__(size_t at) {
        float through = input(at / n * n + k, LONG_PERIOD) + input(k * n + at % n, LONG_PERIOD);
        return fminf(input(at, LONG_PERIOD), through);
    });
    return best;
}

__global__ void update(float step, const float *__restrict__ x, float *__restrict__ y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += step * x[i];
}

// Each run waits for its dot product. Each second update undoes the one before.
Run prepare_update_and_dot(size_t len) {
    static cublasHandle_t handle;
    require(handle || cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS, "cuBLAS does not start");
    require(len % 1024 == 0, "the update has no edge mask");
    auto x = inputs(len, LONG_PERIOD), y = inputs(len, SHORT_PERIOD);
    auto step = std::make_shared<float>(-1), found = std::make_shared<float>(0);
    std::vector<Run> variants;
    for (unsigned block : BLOCKS)
        variants.push_back([=] {
            *step = -*step;
            update<<<len / block, block>>>(*step, x.get(), y.get());
            cublasSdot(handle, len, x.get(), 1, y.get(), 1, found.get());
        });
    Run best = fastest(variants);
    best();
    double expected = 0;
    for (size_t i = 0; i < len; i++)
        expected += input(i, LONG_PERIOD) * (input(i, SHORT_PERIOD) + (*step > 0) * input(i, LONG_PERIOD));
    require(fabs(*found / expected - 1) < 1e-5, "the dot product is wrong");
    return best;
}

Run prepare_uniform(size_t len) {
    static curandGenerator_t generator;
    require(generator || curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10) == CURAND_STATUS_SUCCESS,
            "cuRAND does not start");
    auto out = allocate<float>(len);
    Run run = [=] { curandGenerateUniform(generator, out.get(), len); };
    run();
    std::vector<float> last(1 << 20);
    ok(cudaMemcpy(last.data(), out.get() + len - last.size(), last.size() * sizeof(float), cudaMemcpyDeviceToHost));
    double sum = 0;
    for (float value : last)
        sum += value;
    require(fabs(sum / last.size() - 0.5) < 2e-3, "the numbers are not uniform");
    return run;
}

// "copy" stays on the device; "upload" and "download" go from and to ordinary host memory.
Run prepare_copy(const std::string &work, size_t len) {
    size_t bytes = len * sizeof(float);
    auto from = inputs(len, LONG_PERIOD), to = allocate<float>(len);
    Run run = [=] { ok(cudaMemcpyAsync(to.get(), from.get(), bytes, cudaMemcpyDeviceToDevice)); };
    if (work == "copy") {
        run();
    } else {
        auto host = std::make_shared<std::vector<float>>(len);
        Run download = [=] { ok(cudaMemcpy(host->data(), from.get(), bytes, cudaMemcpyDeviceToHost)); };
        Run upload = [=] { ok(cudaMemcpy(to.get(), host->data(), bytes, cudaMemcpyHostToDevice)); };
        download();
        upload();
        run = work == "upload" ? upload : download;
    }
    check(to.get(), len, [] __device__(size_t i) { return input(i, LONG_PERIOD); });
    return run;
}

Run prepare(const std::string &work, const Extents &extents) {
    if (work == "scale")
        return prepare_any_rank<false>(extents);
    if (work == "triad")
        return prepare_any_rank<true>(extents);
    if (work == "vector-triad")
        return prepare_vector_triad(extents.at(0));
    if (work == "stencil")
        return prepare_stencil(extents.at(0));
    if (work == "gather")
        return prepare_gather(extents.at(0), extents.at(1));
    if (work == "relax")
        return prepare_relax(extents.at(0));
    if (work == "update_and_dot")
        return prepare_update_and_dot(extents.at(0));
    if (work == "uniform")
        return prepare_uniform(extents.at(0));
    require(work == "copy" || work == "upload" || work == "download", "unknown work " + work);
    return prepare_copy(work, extents.at(0));
}

int main() { return serve(prepare); }
