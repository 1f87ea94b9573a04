// The 7-point stencil over the interior of a cube with N points a side, unchecked, in four forms.
//
// The sizes are compiled in. Each point has STEP components side by side, so the interior of a row
// is ROW values in one piece. Fields whose components lie apart are further cubes along z.

#define ROW (STEP * (N - 2))
#define DY (STEP * N)
#define DZ (DY * N)
#define SUM(at) (at(-STEP) + at(STEP) + at(-DY) + at(DY) + at(-DZ) + at(DZ) - 6.0f * at(0))
#define ONE(d) u[i + (d)]
#define EIGHT(d) vload8(0, u + i + (d))

long row_start(long y, long z) {
    long cube = z / (N - 2), plane = z % (N - 2);
    return (cube * N + plane + 1) * DZ + (y + 1) * DY + STEP;
}

// One value for each item.
kernel void points(global const float *restrict u, global float *restrict out) {
    // Groups are one item thick along z, and the group's id is known to be the same for all.
    long i = row_start(get_global_id(1), get_group_id(2)) + get_global_id(0);
    out[i] = SUM(ONE);
}

// One row for each item, for the compiler to vectorise.
kernel void rows(global const float *restrict u, global float *restrict out) {
    long start = row_start(get_global_id(1), get_group_id(2));
    for (long i = start; i < start + ROW; i++)
        out[i] = SUM(ONE);
}

// One row for each item, in vectors. The last overlaps the one before, so no scalar loop is left.
kernel void vectors(global const float *restrict u, global float *restrict out) {
    long start = row_start(get_global_id(1), get_group_id(2));
    long i = start;
    for (; i < start + ROW - 8; i += 8)
        vstore8(SUM(EIGHT), 0, out + i);
    i = start + ROW - 8;
    vstore8(SUM(EIGHT), 0, out + i);
}

// The same, with each vector as a loop of constant length, which some compilers treat better.
kernel void blocks(global const float *restrict u, global float *restrict out) {
    long start = row_start(get_global_id(1), get_group_id(2));
    for (long first = start; first < start + ROW - 8; first += 8)
        for (long k = 0; k < 8; k++) {
            long i = first + k;
            out[i] = SUM(ONE);
        }
    for (long k = 0; k < 8; k++) {
        long i = start + ROW - 8 + k;
        out[i] = SUM(ONE);
    }
}
