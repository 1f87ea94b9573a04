// dst = s * src, with no bounds check and no edge mask.

kernel void flat(float s, global const float *restrict src, global float *restrict dst) {
    size_t i = get_global_id(0);
    dst[i] = s * src[i];
}

// The two fastest dimensions are x and y, and all others share z.
kernel void cube(float s, global const float *restrict src, global float *restrict dst) {
    size_t i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0)
        + get_global_id(0);
    dst[i] = s * src[i];
}
