KERNEL product(int height, int width, IN(float) a, IN(float) b, int n, OUT(float) out) {
    PLANE(i, j, height, width);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
    out[i * n + j] = sum;
}

KERNEL half_gemv(int rows, IN(half) a, IN(float) x, int n, OUT(float) out) {
    LINE(i, rows * 32);
    int row = i / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int j = lane; j < n; j += 32)
        sum += __half2float(a[row * n + j]) * x[j];
    sum = warp_reduce(sum, [](float a, float b) { return a + b; });
    if (lane == 0)
        out[row] = sum;
}

KERNEL column_sums(int count, IN(float) a, IN(float) weights, int rows, int n, OUT(float) out) {
    LINE(j, count);
    for (int i = 0; i < rows; i++)
        out[j] += a[i * n + j] * weights[i];
}

KERNEL sparse(int rows, IN(int) starts, IN(int) columns, IN(float) values, IN(float) x, OUT(float) out) {
    LINE(row, rows);
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++)
        sum += values[k] * x[columns[k]];
    out[row] = sum;
}

KERNEL filter(int count, IN(float) signal, IN(float) taps, int len, OUT(float) out) {
    LINE(i, count);
    float sum = 0;
    for (int k = 0; k < len; k++)
        sum += signal[i + k] * taps[k];
    out[i] = sum;
}

