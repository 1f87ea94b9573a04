// The product of two square matrices. A subgroup computes PIECES by PIECES cooperative matrices of side PIECE.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = ITEMS) in;
layout(buffer_reference, buffer_reference_align = 16) restrict readonly buffer Halves { float16_t at[]; };
layout(buffer_reference, buffer_reference_align = 16) restrict buffer Floats { float at[]; };
layout(push_constant) uniform Arguments { Halves a; Halves b; Floats c; uint n; };

#define MATRIX(type, use) coopmat<type, gl_ScopeSubgroup, PIECE, PIECE, use>
#define EACH(i) [[unroll]] for (uint i = 0; i < PIECES; i++)

void main() {
    uint top = gl_WorkGroupID.y * PIECES * PIECE;
    uint left = (gl_WorkGroupID.x * gl_NumSubgroups + gl_SubgroupID) * PIECES * PIECE;
    MATRIX(float, gl_MatrixUseAccumulator) sums[PIECES][PIECES];
    EACH(i) EACH(j) sums[i][j] = MATRIX(float, gl_MatrixUseAccumulator)(0.0);
    for (uint k = 0; k < n; k += PIECE) {
        MATRIX(float16_t, gl_MatrixUseA) rows[PIECES];
        MATRIX(float16_t, gl_MatrixUseB) columns[PIECES];
        EACH(i) coopMatLoad(rows[i], a.at, (top + i * PIECE) * n + k, n, gl_CooperativeMatrixLayoutRowMajor);
        EACH(j) coopMatLoad(columns[j], b.at, k * n + left + j * PIECE, n, gl_CooperativeMatrixLayoutRowMajor);
        EACH(i) EACH(j) sums[i][j] = coopMatMulAdd(rows[i], columns[j], sums[i][j]);
    }
    EACH(i) EACH(j)
        coopMatStore(sums[i][j], c.at, (top + i * PIECE) * n + left + j * PIECE, n, gl_CooperativeMatrixLayoutRowMajor);
}
