// Next to no work, so that a launch costs only the launching.

kernel void count(global uint *counts) {
    counts[get_global_id(0)] += 1;
}
