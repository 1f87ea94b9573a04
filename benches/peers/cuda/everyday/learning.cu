constexpr int POINT = 16, HEAD = 32;

KERNEL softmax(int rows, IN(float) x, int n, OUT(float) out) {
    int start = blockIdx.x * n;
    float most = -INFINITY, sum = 0;
    for (int j = threadIdx.x; j < n; j += blockDim.x)
        most = fmaxf(most, x[start + j]);
    most = block_reduce(most, -INFINITY, [](float a, float b) { return fmaxf(a, b); });
    for (int j = threadIdx.x; j < n; j += blockDim.x)
        sum += expf(x[start + j] - most);
    sum = block_reduce(sum, 0, [](float a, float b) { return a + b; });
    for (int j = threadIdx.x; j < n; j += blockDim.x)
        out[start + j] = expf(x[start + j] - most) / sum;
}

KERNEL layer_norm(int rows, IN(float) x, IN(float) gains, int n, OUT(float) out) {
    int start = blockIdx.x * n;
    float sum = 0, squares = 0;
    for (int j = threadIdx.x; j < n; j += blockDim.x)
        sum += x[start + j];
    float mean = block_reduce(sum, 0, [](float a, float b) { return a + b; }) / n;
    for (int j = threadIdx.x; j < n; j += blockDim.x)
        squares += (x[start + j] - mean) * (x[start + j] - mean);
    float variance = block_reduce(squares, 0, [](float a, float b) { return a + b; }) / n;
    float scale = 1.0f / sqrtf(variance + 1e-5f);
    for (int j = threadIdx.x; j < n; j += blockDim.x)
        out[start + j] = (x[start + j] - mean) * scale * gains[j];
}

KERNEL gelu(int count, IN(float) x, OUT(float) out) {
    LINE(i, count);
    float v = x[i];
    out[i] = 0.5f * v * (1.0f + tanhf(0.7978846f * (v + 0.044715f * v * v * v)));
}

KERNEL attention(int count, IN(float) q, IN(float) k, IN(float) v, int n, OUT(Floats<HEAD>) out) {
    LINE(i, count);
    int first = i / n * n;
    float most = -INFINITY, total = 0;
    Floats<HEAD> sums = {};
    for (int j = first; j < first + n; j++) {
        float score = 0;
        for (int d = 0; d < HEAD; d++)
            score += q[i * HEAD + d] * k[j * HEAD + d];
        score /= sqrtf(HEAD);
        float new_most = fmaxf(most, score);
        float fade = expf(most - new_most), weight = expf(score - new_most);
        total = total * fade + weight;
        for (int d = 0; d < HEAD; d++)
            sums[d] = sums[d] * fade + weight * v[j * HEAD + d];
        most = new_most;
    }
    for (int d = 0; d < HEAD; d++)
        sums[d] /= total;
    out[i] = sums;
}

KERNEL convolution(int count, IN(float) x, IN(float) weights, int channels, int n, OUT(float) out) {
    LINE(i, count);
    int filter = i / (n * n), row = i / n % n, column = i % n;
    float sum = 0;
    for (int channel = 0; channel < channels; channel++)
        for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++) {
                int r = row + dy, c = column + dx;
                if (r >= 1 && r <= n && c >= 1 && c <= n) {
                    float weight = weights[(filter * channels + channel) * 9 + dy * 3 + dx];
                    sum += weight * x[(channel * n + r - 1) * n + c - 1];
                }
            }
    out[i] = fmaxf(sum, 0);
}

KERNEL nearest(int len, IN(float) points, IN(float) centres, int count, OUT(int) out) {
    LINE(i, len);
    int best = 0;
    float least = INFINITY;
    for (int centre = 0; centre < count; centre++) {
        float distance = 0;
        for (int d = 0; d < POINT; d++) {
            float gap = points[i * POINT + d] - centres[centre * POINT + d];
            distance += gap * gap;
        }
        if (distance < least)
            best = centre, least = distance;
    }
    out[i] = best;
}

