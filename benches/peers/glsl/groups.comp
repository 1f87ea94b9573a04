// The twins of benches/groups/kernels.rs, unchecked. The benchmark puts the version and the
// definition that picks one before this text.
#extension GL_EXT_buffer_reference : require
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(buffer_reference, std430) readonly restrict buffer Source { float at[]; };
layout(buffer_reference, std430) writeonly restrict buffer Target { float at[]; };
layout(push_constant) uniform Arguments { Source source; Target target; uint n; };

#if defined(tree_sum)
layout(local_size_x = 256) in;
shared float cells[256];

void main() {
    uint l = gl_LocalInvocationID.x;
    cells[l] = source.at[gl_GlobalInvocationID.x];
    barrier();
    for (uint step = 128; step > 0; step /= 2) {
        if (l < step) cells[l] += cells[l + step];
        barrier();
    }
    if (l == 0) target.at[gl_WorkGroupID.x] = cells[0];
}

#elif defined(transpose)
layout(local_size_x = 16, local_size_y = 16) in;
shared float tile[16][17];

void main() {
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    uint left = gl_WorkGroupID.x * 16, top = gl_WorkGroupID.y * 16;
    tile[y][x] = source.at[(top + y) * n + left + x];
    barrier();
    target.at[(left + y) * n + top + x] = tile[x][y];
}

#elif defined(subgroup_sum)
layout(local_size_x = 256) in;

void main() {
    float sum = subgroupAdd(source.at[gl_GlobalInvocationID.x]);
    if (gl_SubgroupInvocationID == 0) target.at[gl_GlobalInvocationID.x / gl_SubgroupSize] = sum;
}
#endif
