struct Vector {
    float x, y, z;
    __device__ Vector operator+(Vector other) const { return {x + other.x, y + other.y, z + other.z}; }
    __device__ Vector operator-(Vector other) const { return {x - other.x, y - other.y, z - other.z}; }
    __device__ Vector operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
    __device__ float dot(Vector other) const { return x * other.x + y * other.y + z * other.z; }
    __device__ Vector unit() const { return *this * (1.0f / sqrtf(dot(*this))); }
};

__device__ float next_float(uint32_t &state) {
    state = state * 747796405u + 2891336453u;
    uint32_t word = (state >> ((state >> 28) + 4) ^ state) * 277803737u;
    return float((word >> 22 ^ word) >> 8) / 16777216.0f;
}

__device__ Vector any_direction(uint32_t &state) {
    float z = 2.0f * next_float(state) - 1.0f;
    float radius = sqrtf(1.0f - z * z), angle = 6.2831855f * next_float(state);
    return {radius * cosf(angle), radius * sinf(angle), z};
}

KERNEL path_tracer(int height, int width, IN(Floats<5>) spheres, int count, int n, OUT(float) out) {
    PLANE(y, x, height, width);
    uint32_t state = y * n + x;
    float sum = 0;
    for (int sample = 0; sample < 8; sample++) {
        float u = (x + next_float(state)) / n - 0.5f;
        float v = (y + next_float(state)) / n - 0.5f;
        Vector origin = {0, 0, -12}, direction = Vector{u, v, 1}.unit();
        float carried = 1;
        for (int bounce = 0; bounce < 5; bounce++) {
            float nearest = INFINITY;
            int hit = -1;
            for (int index = 0; index < count; index++) {
                const Floats<5> &sphere = spheres[index];
                Vector to_centre = Vector{sphere[0], sphere[1], sphere[2]} - origin;
                float along = to_centre.dot(direction);
                float inside = along * along - to_centre.dot(to_centre) + sphere[3] * sphere[3];
                if (inside > 0) {
                    float distance = along - sqrtf(inside);
                    if (distance > 1e-3f && distance < nearest)
                        nearest = distance, hit = index;
                }
            }
            if (hit < 0) {
                sum += carried * (0.75f + 0.25f * direction.y);
                break;
            }
            Floats<5> sphere = spheres[hit];
            origin = origin + direction * nearest;
            Vector normal = (origin - Vector{sphere[0], sphere[1], sphere[2]}).unit();
            direction = (normal + any_direction(state) * 0.99f).unit();
            carried *= sphere[4];
        }
    }
    out[y * n + x] = sum / 8.0f;
}

KERNEL bvh(int count, IN(Floats<6>) boxes, IN(Words<2>) children, OUT(int) out) {
    LINE(i, count);
    uint32_t state = i;
    int hits = 0;
    float origin[] = {float(i % 64) / 64.0f, float(i / 64 % 64) / 64.0f, 0.5f};
    for (int ray = 0; ray < 8; ray++) {
        float slopes[3];
        for (float &slope : slopes)
            slope = 1.0f / (next_float(state) - 0.499999f);
        int stack[32], depth = 1;
        stack[0] = 0;
        while (depth > 0) {
            int node = stack[--depth];
            float enter = 0, leave = INFINITY;
            for (int axis = 0; axis < 3; axis++) {
                float a = (boxes[node][axis] - origin[axis]) * slopes[axis];
                float b = (boxes[node][axis + 3] - origin[axis]) * slopes[axis];
                enter = fmaxf(enter, fminf(a, b)), leave = fminf(leave, fmaxf(a, b));
            }
            if (enter > leave)
                continue;
            Words<2> pair = children[node];
            if (pair[0] == 0) {
                hits++;
            } else {
                stack[depth] = pair[0], stack[depth + 1] = pair[1];
                depth += 2;
            }
        }
    }
    out[i] = hits;
}

KERNEL rotate(int height, int width, IN(float) image, int n, float angle, OUT(float) out) {
    PLANE(y, x, height, width);
    float centre = n / 2.0f, last = n - 2.0f, dx = x - centre, dy = y - centre;
    float u = fminf(fmaxf(centre + dx * cosf(angle) - dy * sinf(angle), 0), last);
    float v = fminf(fmaxf(centre + dx * sinf(angle) + dy * cosf(angle), 0), last);
    int at = int(v) * n + int(u);
    float s = u - floorf(u), t = v - floorf(v);
    float top = image[at] + s * (image[at + 1] - image[at]);
    float bottom = image[at + n] + s * (image[at + n + 1] - image[at + n]);
    out[y * n + x] = top + t * (bottom - top);
}

