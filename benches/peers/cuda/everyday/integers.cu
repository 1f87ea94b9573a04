template <int N> constexpr Words<N> roots_of_primes(int degree) {
    Words<N> roots = {};
    for (int found = 0, prime = 2; found < N; prime++) {
        int divisor = 2;
        while (prime % divisor != 0)
            divisor++;
        if (divisor != prime)
            continue;
        unsigned __int128 root = 0, scaled = (unsigned __int128)prime << 32 * degree;
        for (uint64_t bit = 1ull << 35; bit > 0; bit >>= 1) {
            unsigned __int128 larger = root | bit;
            if (larger * larger * (degree == 3 ? larger : 1) <= scaled)
                root = larger;
        }
        roots[found++] = uint32_t(root);
    }
    return roots;
}

__constant__ Words<8> INITIAL = roots_of_primes<8>(2);
__constant__ Words<64> ROUND_CONSTANTS = roots_of_primes<64>(3);

KERNEL sha256(int count, IN(Words<16>) blocks, OUT(Words<8>) out) {
    LINE(i, count);
    auto rotate = [](uint32_t x, int by) { return x >> by | x << (32 - by); };
    uint32_t w[64];
    for (int t = 0; t < 16; t++)
        w[t] = blocks[i][t];
    for (int t = 16; t < 64; t++) {
        uint32_t x = w[t - 15], y = w[t - 2];
        uint32_t s0 = rotate(x, 7) ^ rotate(x, 18) ^ x >> 3, s1 = rotate(y, 17) ^ rotate(y, 19) ^ y >> 10;
        w[t] = w[t - 16] + s0 + w[t - 7] + s1;
    }
    Words<8> state = INITIAL;
    for (int t = 0; t < 64; t++) {
        auto [a, b, c, d, e, f, g, h] = state.elements;
        uint32_t s1 = rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25);
        uint32_t s0 = rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22);
        uint32_t t1 = h + s1 + ((e & f) ^ (~e & g)) + ROUND_CONSTANTS[t] + w[t];
        uint32_t t2 = s0 + ((a & b) ^ (a & c) ^ (b & c));
        state = {{t1 + t2, a, b, c, d + t1, e, f, g}};
    }
    for (int k = 0; k < 8; k++)
        state[k] += INITIAL[k];
    out[i] = state;
}

constexpr Words<256> crc_table() {
    Words<256> table = {};
    for (int byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
        table[byte] = crc;
    }
    return table;
}

// Not `__constant__`, which serves a warp's different addresses one at a time.
__device__ const Words<256> CRC_TABLE = crc_table();

KERNEL crc32(int count, IN(uint8_t) bytes, int len, OUT(uint32_t) out) {
    LINE(i, count);
    uint32_t crc = ~0u;
    for (int k = i * len; k < (i + 1) * len; k++)
        crc = CRC_TABLE[uint8_t(crc) ^ bytes[k]] ^ crc >> 8;
    out[i] = ~crc;
}

KERNEL search(int count, IN(uint32_t) sorted, IN(uint32_t) keys, int len, OUT(int) out) {
    LINE(i, count);
    uint32_t key = keys[i];
    int low = 0, high = len;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    out[i] = low;
}

KERNEL edit_distance(int count, IN(uint8_t) a, IN(uint8_t) b, int len, OUT(int) out) {
    LINE(i, count);
    int row[64];
    for (int j = 0; j <= len; j++)
        row[j] = j;
    for (int k = 1; k <= len; k++) {
        int diagonal = row[0];
        row[0] = k;
        for (int j = 1; j <= len; j++) {
            int change = diagonal + (a[i * len + k - 1] != b[i * len + j - 1]);
            diagonal = row[j];
            row[j] = min(min(change, row[j] + 1), row[j - 1] + 1);
        }
    }
    out[i] = row[len];
}
