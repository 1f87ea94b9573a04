#version 460
// Next to no work, so that a launch costs only the launching.
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 64) in;
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Counts { uint at[]; };
layout(push_constant) uniform Arguments { Counts counts; };

void main() {
    counts.at[gl_GlobalInvocationID.x] += 1;
}
