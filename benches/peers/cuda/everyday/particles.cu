KERNEL gravity(int count, IN(Floats<4>) bodies, OUT(Floats<3>) out) {
    LINE(i, count);
    Floats<4> own = bodies[i];
    Floats<3> sum = {};
    for (int j = 0; j < count; j++) {
        Floats<4> other = bodies[j];
        float gap[] = {other[0] - own[0], other[1] - own[1], other[2] - own[2]};
        float square = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2] + 0.01f;
        float inverse = 1.0f / sqrtf(square);
        float pull = other[3] * inverse * inverse * inverse;
        for (int axis = 0; axis < 3; axis++)
            sum[axis] += gap[axis] * pull;
    }
    out[i] = sum;
}

KERNEL lennard_jones(int count, IN(Floats<3>) places, IN(int) starts, int n, OUT(Floats<3>) out) {
    LINE(i, count);
    const float CUTOFF = 3;
    Floats<3> own = places[i], sum = {};
    int cx = own[0] / CUTOFF, cy = own[1] / CUTOFF, cz = own[2] / CUTOFF;
    for (int z = max(cz - 1, 0); z < min(cz + 2, n); z++)
        for (int y = max(cy - 1, 0); y < min(cy + 2, n); y++)
            for (int x = max(cx - 1, 0); x < min(cx + 2, n); x++) {
                int cell = (z * n + y) * n + x;
                for (int j = starts[cell]; j < starts[cell + 1]; j++) {
                    Floats<3> other = places[j];
                    float gap[] = {own[0] - other[0], own[1] - other[1], own[2] - other[2]};
                    float square = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2];
                    if (j != i && square < CUTOFF * CUTOFF) {
                        float inverse = 1.0f / square;
                        float sixth = inverse * inverse * inverse;
                        float push = 24.0f * inverse * sixth * (2.0f * sixth - 1.0f);
                        for (int axis = 0; axis < 3; axis++)
                            sum[axis] += gap[axis] * push;
                    }
                }
            }
    out[i] = sum;
}

KERNEL deposit(int count, IN(int) bins, IN(float) masses, OUT(float) out) {
    LINE(i, count);
    atomicAdd(&out[bins[i]], masses[i]);
}

