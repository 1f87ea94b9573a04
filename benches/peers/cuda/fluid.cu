// The method of examples/fluid, kernel for kernel, with 32-bit indices and no checks.
// A request's extents are the rank, and the cells across the box. Rank 2 is the circle, and 3 the vortex.

#include <cmath>

constexpr int GHOSTS = 2, SWEEPS = 2;
constexpr float PI = 3.14159265358979f;

template <int N> struct Grid {
    int cells[N], stride[N], len;
    bool periodic;

    void lay_out() {
        len = 1;
        for (int a = N - 1; a >= 0; a--)
            stride[a] = len, len *= cells[a] + 2 * GHOSTS;
    }
};

template <int N> struct Faces {
    float *on[N];
};

template <int N> struct Box {
    int extent[N];
};

// This thread's place in a box, or false beyond it.
template <int N> __device__ bool place(const int (&extent)[N], int (&at)[N]) {
    at[N - 1] = blockIdx.x * blockDim.x + threadIdx.x;
    at[N - 2] = blockIdx.y * blockDim.y + threadIdx.y;
    if (N == 3)
        at[0] = blockIdx.z;
    return at[N - 1] < extent[N - 1] && at[N - 2] < extent[N - 2];
}

template <int N> __device__ int offset(const Grid<N> &g, const int (&at)[N], int scale = 1) {
    int i = scale * at[N - 1] + GHOSTS;
    for (int a = 0; a < N - 1; a++)
        i += (scale * at[a] + GHOSTS) * g.stride[a];
    return i;
}

#define EACH_CELL(g) \
    int at[N]; \
    if (!place(g.cells, at)) \
        return; \
    int i = offset(g, at)

template <int N> __device__ int step(const Grid<N> &g, int axis) { return axis == N - 1 ? 1 : g.stride[axis]; }

template <int N, int FIELDS> __global__ void wrap(Grid<N> g, Box<N> lines, Faces<N> f, int axis) {
    int at[N];
    if (!place(lines.extent, at))
        return;
    int i = 0, s = g.stride[axis], n = g.cells[axis];
    for (int a = 0; a < N; a++)
        i += at[a] * g.stride[a];
    for (int c = 0; c < FIELDS; c++)
        for (int k = 0; k < GHOSTS; k++) {
            f.on[c][i + k * s] = f.on[c][i + (k + n) * s];
            f.on[c][i + (GHOSTS + k + n) * s] = f.on[c][i + (GHOSTS + k) * s];
        }
}

template <int N> __global__ void wall(Grid<N> g, Box<N> lines, Faces<N> f, int axis, float value) {
    int at[N];
    if (!place(lines.extent, at))
        return;
    int i = 0, s = g.stride[axis], end = g.cells[axis] + GHOSTS;
    for (int a = 0; a < N; a++)
        i += at[a] * g.stride[a];
    for (int c = 0; c < N; c++) {
        float low = c == axis ? value : f.on[c][i + GHOSTS * s], high = c == axis ? value : f.on[c][i + (end - 1) * s];
        f.on[c][i + GHOSTS * s] = low;
        for (int k = 0; k < GHOSTS; k++)
            f.on[c][i + k * s] = low, f.on[c][i + (end + k) * s] = high;
    }
}

template <int N> __global__ void start(Grid<N> g, Faces<N> u, Faces<N> open) {
    EACH_CELL(g);
    for (int c = 0; c < N; c++) {
        float x = at[N - 1] + (c == N - 1 ? 0 : 0.5f), y = at[N - 2] + (c == N - 2 ? 0 : 0.5f), share = 1, value;
        if (N == 3) {
            float k = 2 * PI / g.cells[0], depth = cosf(k * (at[0] + 0.5f));
            value = c == 2 ? -sinf(k * x) * cosf(k * y) * depth : c == 1 ? cosf(k * x) * sinf(k * y) * depth : 0;
        } else {
            float middle = g.cells[0] / 2.0f, radius = g.cells[0] / 24.0f;
            float d = fminf(fmaxf(hypotf(x - middle, y - middle) - radius, -1), 1);
            share = 0.5f * (1 + d + sinf(PI * d) / PI);
            share = share < 1e-3f ? 0 : share;
            value = c == 1 ? 1 : hypotf(x - 3 * radius - middle, y - middle) < radius ? 0.5f : 0;
        }
        open.on[c][i] = share, u.on[c][i] = share * value;
    }
}

template <int N> struct Level {
    Grid<N> g;
    Faces<N> open;
    float *source, *p;

    __device__ float residual(int i, float &slope) const {
        float sum = source[i];
        slope = 0;
        for (int a = 0; a < N; a++) {
            int s = step(g, a);
            float low = open.on[a][i], high = open.on[a][i + s];
            sum += low * (p[i] - p[i - s]) + high * (p[i] - p[i + s]);
            slope += low + high;
        }
        return sum;
    }
};

template <int N> __device__ int child(const Grid<N> &fine, int first, int corner) {
    for (int a = 0; a < N; a++)
        first += (corner >> a & 1) * step(fine, a);
    return first;
}

template <int N> __global__ void relax(Level<N> l, int colour) {
    EACH_CELL(l.g);
    int sum = 0;
    for (int a = 0; a < N; a++)
        sum += at[a];
    if ((sum & 1) == colour) {
        float slope, residual = l.residual(i, slope);
        if (slope > 0)
            l.p[i] -= residual / slope;
    }
}

template <int N> __global__ void restrict_to(Level<N> fine, Level<N> coarse) {
    EACH_CELL(coarse.g);
    float sum = 0, slope;
    for (int corner = 0; corner < 1 << N; corner++)
        sum += fine.residual(child(fine.g, offset(fine.g, at, 2), corner), slope);
    coarse.source[i] = sum;
}

template <int N> __global__ void coarsen(Level<N> fine, Level<N> coarse) {
    EACH_CELL(coarse.g);
    for (int a = 0; a < N; a++) {
        float sum = 0;
        for (int corner = 0; corner < 1 << N; corner++)
            if (!(corner >> a & 1))
                sum += fine.open.on[a][child(fine.g, offset(fine.g, at, 2), corner)];
        coarse.open.on[a][i] = 0.5f * sum;
    }
}

template <int N> __global__ void prolong(Level<N> fine, Level<N> coarse) {
    EACH_CELL(fine.g);
    for (int a = 0; a < N; a++)
        at[a] >>= 1;
    fine.p[i] += coarse.p[offset(coarse.g, at)];
}

__device__ float median(float a, float b, float c) { return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c)); }

__device__ float quick(float far, float near, float down) {
    float behind = near - far, ahead = down - near;
    return near + median(1.0f / 6 * behind + 1.0f / 3 * ahead, 0, median(9 * behind, 0, ahead));
}

template <int N> __device__ float flux(const Grid<N> &g, const Faces<N> &v, int c, int i, int a, float nu) {
    const float *u = v.on[c], *across = v.on[a];
    int s = step(g, a);
    float carrier = 0.5f * (across[i] + across[i - step(g, c)]);
    float carried = carrier > 0 ? quick(u[i - 2 * s], u[i - s], u[i]) : quick(u[i + s], u[i], u[i - s]);
    return carrier * carried - nu * (u[i] - u[i - s]);
}

template <int N, bool CORRECTS>
__global__ void advance(Level<N> l, Faces<N> u, Faces<N> predicted, float dt, float nu) {
    EACH_CELL(l.g);
    const Faces<N> &from = CORRECTS ? predicted : u;
    float results[N];
#pragma unroll
    for (int c = 0; c < N; c++) {
        float acceleration = 0;
#pragma unroll
        for (int a = 0; a < N; a++)
            acceleration += flux(l.g, from, c, i, a, nu) - flux(l.g, from, c, i + step(l.g, a), a, nu);
        float moved = l.open.on[c][i] * (u.on[c][i] + dt * acceleration);
        results[c] = CORRECTS ? 0.5f * (predicted.on[c][i] + moved) : moved;
    }
    for (int c = 0; c < N; c++)
        (CORRECTS ? u : predicted).on[c][i] = results[c];
}

template <int N> __global__ void divergence(Level<N> l, Faces<N> u, float dt) {
    EACH_CELL(l.g);
    float sum = 0;
    for (int a = 0; a < N; a++)
        sum += u.on[a][i + step(l.g, a)] - u.on[a][i];
    l.source[i] = sum / dt;
}

template <int N> __global__ void correct(Level<N> l, Faces<N> u, float dt) {
    EACH_CELL(l.g);
    for (int c = 0; c < N; c++)
        u.on[c][i] -= dt * l.open.on[c][i] * (l.p[i] - l.p[i - step(l.g, c)]);
}

enum Measure { ERROR, OUTFLOW, ENERGY };

// Each block folds its cells, and adds to `total` atomically. No value is negative, so bits order as floats do.
template <int N, Measure M> __global__ void measure(Level<N> l, Faces<N> u, float *total) {
    __shared__ float partial[32];
    int at[N], thread = threadIdx.y * blockDim.x + threadIdx.x;
    float value = 0, slope;
    if (place(l.g.cells, at)) {
        int i = offset(l.g, at);
        if (M == ERROR)
            value = l.residual(i, slope), value *= value;
        for (int a = 0; a < N && M != ERROR; a++)
            value += M == ENERGY ? u.on[a][i] * u.on[a][i] : fmaxf(u.on[a][i + step(l.g, a)], 0) - fminf(u.on[a][i], 0);
    }
    auto fold = [](float value) {
        for (int lanes = 16; lanes; lanes /= 2) {
            float other = __shfl_down_sync(~0u, value, lanes);
            value = M == OUTFLOW ? fmaxf(value, other) : value + other;
        }
        return value;
    };
    value = fold(value);
    if (thread % 32 == 0)
        partial[thread / 32] = value;
    __syncthreads();
    if (thread >= 32)
        return;
    value = fold(thread < blockDim.x * blockDim.y / 32 ? partial[thread] : 0);
    if (thread == 0 && M == OUTFLOW)
        atomicMax((int *)total, __float_as_int(value));
    else if (thread == 0)
        atomicAdd(total, value);
}

struct Solver {
    int cycles = 0;
    virtual void step() = 0;
    virtual double energy() = 0;
    virtual ~Solver() {}
};

template <int N> struct Flow : Solver {
    dim3 block;
    std::vector<std::shared_ptr<float>> memory;
    std::vector<Level<N>> levels;
    Faces<N> u, predicted;
    float nu, *total;

    float *field(int len) { return memory.emplace_back(allocate<float>(len)).get(); }

    Faces<N> faces(const Grid<N> &g) {
        Faces<N> all;
        for (float *&one : all.on)
            one = field(g.len);
        return all;
    }

    static dim3 blocks(const int (&extent)[N], dim3 block) {
        return dim3((extent[N - 1] + block.x - 1) / block.x, (extent[N - 2] + block.y - 1) / block.y, N == 3 ? extent[0] : 1);
    }

    dim3 over(const Level<N> &l) { return blocks(l.g.cells, block); }

    Flow(int cells, dim3 block) : block(block), nu(N == 3 ? cells / (3200 * PI) : cells / 1200.0f), total(field(1)) {
        Grid<N> g;
        for (int a = 0; a < N; a++)
            g.cells[a] = N == 2 && a == 1 ? 2 * cells : cells;
        g.periodic = N == 3;
        for (bool halves = true; halves;) {
            g.lay_out();
            levels.push_back({g, faces(g), field(g.len), field(g.len)});
            for (int &n : g.cells)
                halves &= n % 2 == 0 && n > 2, n /= 2;
        }
        u = faces(levels[0].g), predicted = faces(levels[0].g);
        start<<<over(levels[0]), block>>>(levels[0].g, u, levels[0].open);
        close<N>(levels[0].g, u, 1);
        for (size_t k = 0; k < levels.size(); k++) {
            if (k)
                coarsen<<<over(levels[k]), block>>>(levels[k - 1], levels[k]);
            close<N>(levels[k].g, levels[k].open, 0);
        }
    }

    // One field is a pressure, which has no walls.
    template <int FIELDS> void close(const Grid<N> &g, Faces<N> f, float stream) {
        for (int axis = 0; axis < N && (g.periodic || FIELDS > 1); axis++) {
            Box<N> lines;
            for (int a = 0; a < N; a++)
                lines.extent[a] = a == axis ? 1 : g.cells[a] + 2 * GHOSTS;
            dim3 shape = axis == N - 1 ? dim3(1, 128) : dim3(128, 1);
            if (g.periodic)
                wrap<N, FIELDS><<<blocks(lines.extent, shape), shape>>>(g, lines, f, axis);
            else
                wall<<<blocks(lines.extent, shape), shape>>>(g, lines, f, axis, axis == N - 1 ? stream : 0);
        }
    }

    template <Measure M> float measured() {
        float found;
        ok(cudaMemsetAsync(total, 0, sizeof found));
        measure<N, M><<<over(levels[0]), block>>>(levels[0], u, total);
        ok(cudaMemcpy(&found, total, sizeof found, cudaMemcpyDeviceToHost));
        return found;
    }

    void smooth(const Level<N> &l) {
        for (int sweep = 0; sweep < SWEEPS; sweep++) {
            for (int colour = 0; colour < 2; colour++)
                relax<<<over(l), block>>>(l, colour);
            close<1>(l.g, {l.p}, 0);
        }
    }

    void cycle(size_t k) {
        const Level<N> &l = levels[k];
        smooth(l);
        if (k + 1 < levels.size()) {
            const Level<N> &coarse = levels[k + 1];
            restrict_to<<<over(coarse), block>>>(l, coarse);
            ok(cudaMemsetAsync(coarse.p, 0, coarse.g.len * sizeof(float)));
            cycle(k + 1);
            prolong<<<over(l), block>>>(l, coarse);
            close<1>(l.g, {l.p}, 0);
        }
        smooth(l);
    }

    void project(Faces<N> v, float dt) {
        const Level<N> &l = levels[0];
        close<N>(l.g, v, 1);
        divergence<<<over(l), block>>>(l, v, dt);
        for (int tries = 0; cycle(0), cycles++, !(measured<ERROR>() < 1e-4f / (dt * dt));)
            require(++tries < 100, "the pressure does not converge");
        correct<<<over(l), block>>>(l, v, dt);
        close<N>(l.g, v, 1);
    }

    void step() override {
        float dt = 1 / (measured<OUTFLOW>() + 5 * nu);
        advance<N, false><<<over(levels[0]), block>>>(levels[0], u, predicted, dt, nu);
        project(predicted, dt);
        advance<N, true><<<over(levels[0]), block>>>(levels[0], u, predicted, dt, nu);
        project(u, 0.5f * dt);
    }

    double energy() override {
        double energy = 0.5 * measured<ENERGY>();
        for (int n : levels[0].g.cells)
            energy /= n;
        return energy;
    }
};

// A new flow, with the block size that takes the first steps fastest.
template <int N> std::unique_ptr<Solver> tuned(int cells) {
    dim3 best;
    double least = 1e30;
    for (dim3 block : {dim3(32, 4), dim3(32, 8), dim3(64, 4), dim3(128, 1), dim3(128, 2), dim3(64, 8)}) {
        Flow<N> flow(cells, block);
        seconds([&] { flow.step(); }, 4);
        double time = seconds([&] { flow.step(); }, 12);
        if (time < least)
            least = time, best = block;
    }
    return std::make_unique<Flow<N>>(cells, best);
}

// Unlike other peers, this one keeps a state. `start` makes it, and `energy` and `cycles` answer with those.
int main() {
    std::unique_ptr<Solver> flow;
    std::string work;
    for (int runs, rank, cells; std::cin >> runs >> work >> rank >> cells;) {
        if (work == "start")
            flow = rank == 2 ? tuned<2>(cells) : tuned<3>(cells);
        double answer = work == "energy" ? flow->energy() : flow->cycles;
        std::printf("%e\n", work == "step" ? seconds([&] { flow->step(); }, runs) : answer);
        std::fflush(stdout);
    }
}
