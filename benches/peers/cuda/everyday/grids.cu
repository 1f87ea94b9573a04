KERNEL periodic(int count, IN(float) u, int n, OUT(float) out) {
    LINE(i, count);
    int x = i % n, y = i / n % n, z = i / n / n;
    auto at = [&](int x, int y, int z) { return u[(z * n + y) * n + x]; };
    out[i] = at((x + 1) % n, y, z) + at((x + n - 1) % n, y, z) + at(x, (y + 1) % n, z) +
             at(x, (y + n - 1) % n, z) + at(x, y, (z + 1) % n) + at(x, y, (z + n - 1) % n) - 6.0f * u[i];
}

KERNEL transpose(int count, IN(float) a, int n, OUT(float) out) {
    LINE(i, count);
    out[i] = a[i % n * n + i / n];
}

KERNEL blur(int height, int width, IN(float) image, int n, OUT(float) out) {
    PLANE(y, x, height, width);
    auto clamp = [&](int at, int by) { return min(max(at + by, 0), n - 1); };
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += image[clamp(y, dy) * n + clamp(x, dx)];
    out[y * n + x] = sum / 25.0f;
}

KERNEL life(int height, int width, IN(uint8_t) cells, int n, OUT(uint8_t) out) {
    PLANE(y, x, height, width);
    int neighbours = 0;
    for (int dy = 0; dy < 3; dy++)
        for (int dx = 0; dx < 3; dx++)
            if (dy != 1 || dx != 1)
                neighbours += cells[(y + n + dy - 1) % n * n + (x + n + dx - 1) % n];
    out[y * n + x] = neighbours == 3 || (neighbours == 2 && cells[y * n + x] == 1);
}

KERNEL boltzmann(int height, int width, IN(Floats<9>) f, int n, float omega, OUT(Floats<9>) out) {
    PLANE(y, x, height, width);
    const int CX[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, CY[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const float AXIS = 1.0f / 9, DIAGONAL = 1.0f / 36;
    const float WEIGHTS[] = {4.0f / 9, AXIS, AXIS, AXIS, AXIS, DIAGONAL, DIAGONAL, DIAGONAL, DIAGONAL};
    auto wrap = [&](int at, int by) { return (at - by + n) % n; };
    Floats<9> own;
    float density = 0, ux = 0, uy = 0;
    for (int k = 0; k < 9; k++) {
        own[k] = f[wrap(y, CY[k]) * n + wrap(x, CX[k])][k];
        density += own[k];
        ux += own[k] * CX[k];
        uy += own[k] * CY[k];
    }
    ux /= density, uy /= density;
    for (int k = 0; k < 9; k++) {
        float cu = 3.0f * (CX[k] * ux + CY[k] * uy);
        float settled = WEIGHTS[k] * density * (1.0f + cu + 0.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
        own[k] += omega * (settled - own[k]);
    }
    out[y * n + x] = own;
}

