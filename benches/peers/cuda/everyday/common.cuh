// What the peers of benches/everyday/ share. Each is the text of its Rust kernel, with `int` indices and
// no checks. It takes the extents of the range, then the Rust kernel's arguments. The files of this
// folder are joined and compiled as one.

#include <cstdint>
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void
#define IN(type) const type *__restrict__
#define OUT(type) type *__restrict__

// Declare the ids, and end the threads that lie past the range.
#define LINE(i, count)                                                                                       \
    int i = blockIdx.x * blockDim.x + threadIdx.x;                                                           \
    if (i >= count)                                                                                          \
    return
#define PLANE(row, column, height, width)                                                                    \
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;         \
    if (row >= height || column >= width)                                                                    \
    return

// Rust's `[T; N]`. Where its size allows, it is aligned as `float4` is, so that it moves in wide accesses.
template <class T, int N> struct alignas(N % 4 == 0 ? 16 : N % 2 == 0 ? 8 : 4) Array {
    T elements[N];
    __host__ __device__ constexpr T &operator[](int i) { return elements[i]; }
    __host__ __device__ constexpr const T &operator[](int i) const { return elements[i]; }
};
template <int N> using Floats = Array<float, N>;
template <int N> using Words = Array<uint32_t, N>;

template <class F> __device__ float warp_reduce(float value, F op) {
    for (int step = 16; step > 0; step /= 2)
        value = op(value, __shfl_xor_sync(~0u, value, step));
    return value;
}

// Each lambda has a type of its own, so no two calls share their memory.
template <class F> __device__ float block_reduce(float value, float identity, F op) {
    __shared__ float partial[32];
    int lane = threadIdx.x % 32;
    value = warp_reduce(value, op);
    if (lane == 0)
        partial[threadIdx.x / 32] = value;
    __syncthreads();
    return warp_reduce(lane < blockDim.x / 32 ? partial[lane] : identity, op);
}

