override side: u32;

// The simulation's own buffer.
@group(0) @binding(0) var<storage, read> height: array<f32>;

struct Point {
    @builtin(position) position: vec4f,
    // From 0 to 1 across the pond.
    @location(0) place: vec2f,
}

// One triangle that covers the picture.
@vertex
fn corner(@builtin(vertex_index) index: u32) -> Point {
    let place = vec2f(f32(index & 1u), f32(index >> 1u)) * 2.0;
    return Point(vec4f(2.0 * place.x - 1.0, 1.0 - 2.0 * place.y, 0.0, 1.0), place);
}

@fragment
fn shade(point: Point) -> @location(0) vec4f {
    let cell = min(vec2u(point.place * f32(side)), vec2u(side - 1u));
    let light = clamp(0.5 + height[cell.y * side + cell.x], 0.0, 1.0);
    return vec4f(light * light, light, 0.4 + 0.6 * light, 1.0);
}
