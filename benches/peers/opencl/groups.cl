// The twins of benches/groups/kernels.rs, unchecked.

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void tree_sum(global const float *restrict x, global float *out) {
    local float cells[256];
    size_t l = get_local_id(0);
    cells[l] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t step = 128; step > 0; step /= 2) {
        if (l < step) cells[l] += cells[l + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (l == 0) out[get_group_id(0)] = cells[0];
}

__attribute__((reqd_work_group_size(16, 16, 1)))
kernel void transpose(global const float *restrict a, global float *b, ulong n) {
    local float tile[16][17];
    size_t x = get_local_id(0), y = get_local_id(1);
    size_t left = get_group_id(0) * 16, top = get_group_id(1) * 16;
    tile[y][x] = a[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    b[(left + y) * n + top + x] = tile[x][y];
}

#ifdef SUBGROUPS
__attribute__((reqd_work_group_size(256, 1, 1))) __attribute__((intel_reqd_sub_group_size(32)))
kernel void subgroup_sum(global const float *restrict x, global float *out) {
    float sum = sub_group_reduce_add(x[get_global_id(0)]);
    if (get_sub_group_local_id() == 0) out[get_global_id(0) / 32] = sum;
}
#endif
