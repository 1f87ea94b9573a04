__device__ float normal_below(float d) {
    float t = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float series =
        t * (0.31938153f + t * (-0.35656378f + t * (1.7814779f + t * (-1.8212559f + t * 1.3302745f))));
    float tail = 0.3989423f * expf(-0.5f * d * d) * series;
    return d > 0 ? 1.0f - tail : tail;
}

KERNEL options(int count, IN(float) spot, IN(float) strike, IN(float) years, float rate, float sigma,
               OUT(float) out) {
    LINE(i, count);
    float spread = sigma * sqrtf(years[i]);
    float d = (logf(spot[i] / strike[i]) + (rate + 0.5f * sigma * sigma) * years[i]) / spread;
    out[i] = spot[i] * normal_below(d) - strike[i] * expf(-rate * years[i]) * normal_below(d - spread);
}

KERNEL kepler(int count, IN(double) means, IN(double) eccentricities, OUT(double) out) {
    LINE(i, count);
    double mean = means[i], e = eccentricities[i], angle = mean + e * sin(mean);
    for (int round = 0; round < 30; round++) {
        double step = (angle - e * sin(angle) - mean) / (1.0 - e * cos(angle));
        angle -= step;
        if (fabs(step) < 1e-12)
            break;
    }
    out[i] = atan2(sqrt(1.0 - e * e) * sin(angle), cos(angle) - e);
}

KERNEL monte_carlo(int count, int rounds, OUT(int) out) {
    LINE(i, count);
    uint64_t state = i;
    int hits = 0;
    for (int round = 0; round < rounds; round++) {
        state += 0x9e3779b97f4a7c15ull;
        uint64_t z = (state ^ state >> 30) * 0xbf58476d1ce4e5b9ull;
        z = (z ^ z >> 27) * 0x94d049bb133111ebull;
        z ^= z >> 31;
        float x = float(z >> 40) / 16777216.0f, y = float(z & 0xffffff) / 16777216.0f;
        if (x * x + y * y < 1.0f)
            hits++;
    }
    out[i] = hits;
}

KERNEL mandelbrot(int height, int width, int n, int limit, OUT(int) out) {
    PLANE(y, x, height, width);
    float c_re = float(x) / n * 3.0f - 2.0f, c_im = float(y) / n * 3.0f - 1.5f, re = 0, im = 0;
    int steps = 0;
    while (steps < limit && re * re + im * im <= 4.0f) {
        float next = re * re - im * im + c_re;
        im = 2.0f * re * im + c_im;
        re = next;
        steps++;
    }
    out[y * n + x] = steps;
}

