// y[i] = x[idx[i]], with no bounds check.

kernel void gather(global const float *restrict x, global const uint *restrict idx, global float *restrict y) {
    size_t i = get_global_id(0);
    y[i] = x[idx[i]];
}
