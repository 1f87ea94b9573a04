//! The text for each kind of construct. The suite runs it on a driver.

use lanefold_ir::emit::EmitError;
use lanefold_ir::target::{Dialect, EmitOptions, Features};
use lanefold_ir::{parse, validate};
use lanefold_passes::legalize::legalize;

fn try_write(text: &str) -> Result<String, EmitError> {
    let mut function = parse(text).unwrap();
    validate(&function, lanefold_ir::Stage::Any).unwrap();
    legalize(&mut function, Dialect::OpenClC);
    crate::emit(
        &function,
        &EmitOptions::new(Dialect::OpenClC, Features::ALL),
    )
}

/// The program, without the comments that give each line of `text`.
fn write(text: &str) -> String {
    let program = try_write(text).unwrap();
    program
        .split_inclusive('\n')
        .filter(|line| !line.contains("// ir:"))
        .collect()
}

#[test]
fn names_and_lines_come_from_the_source() {
    let text = "fn dot
        param $int: f32
        memory @x: global 0
        memory @M_PI: global 1 mut
        {
          %i: u64 = builtin global_id.0
          %0: f32 = param $int
          %1: f32 = load @x %i
          %2: f32 = mul %0 %1
          store @M_PI %i %2
          return
        }";
    insta::assert_snapshot!(try_write(text).unwrap(), @r"
    #pragma OPENCL FP_CONTRACT OFF

    kernel void dot_kernel(
        global const uchar *restrict x_1_buffer,
        global uchar *restrict m_pi_1_buffer,
        ulong2 words0,
        float int_1
    ) {
        global const float *x_1 = (global const float *)(x_1_buffer + words0.s0);
        global float *m_pi_1 = (global float *)(m_pi_1_buffer + words0.s1);
        // ir:6
        ulong t_1 = (ulong)get_global_id(0);
        // ir:8
        float t_2 = x_1[t_1];
        // ir:10
        m_pi_1[t_1] = int_1 * t_2;
        return;
    }
    ");
}

#[test]
fn integers_wrap_and_literals_are_exact() {
    let text = "fn wrap
        param $a: i32
        param $b: u16
        memory @out: global 0 mut
        {
          %0: u32 = const 0
          %1: i32 = param $a
          %2: u16 = param $b
          %3: i32 = const -2147483648
          %4: i32 = const -1
          %5: f32 = const -inf
          %6: f32 = const -0.0
          %sum: i32 = add %1 %3
          %negative: i32 = neg %4
          %square: u16 = mul %2 %2
          %half: u16 = div %2 %square
          %float: f32 = sub %5 %6
          store @out %0 %sum %negative
          store @out %0 %half
          store @out %0 %float
          return
        }";
    insta::assert_snapshot!(write(text), @r"
    #pragma OPENCL FP_CONTRACT OFF
    typedef ushort __attribute__((may_alias)) any_ushort;
    typedef int __attribute__((may_alias)) any_int;
    typedef float __attribute__((may_alias)) any_float;

    kernel void wrap_kernel(
        global uchar *restrict out_1_buffer,
        ulong words0,
        int a_1,
        ushort b_1
    ) {
        global uchar *out_1 = (global uchar *)(out_1_buffer + words0);
        *(global int2 *)&((global any_int *)out_1)[0u] = (int2)((int)((uint)a_1 + (uint)INT_MIN), (int)(-(uint)(-1)));
        ((global any_ushort *)out_1)[0u] = (ushort)(b_1 / (ushort)((uint)b_1 * (uint)b_1));
        ((global any_float *)out_1)[0u] = as_float(0xff800000u) - (-0.0f);
        return;
    }
    ");
}

#[test]
fn a_loop_takes_its_next_values_all_at_once() {
    let text = "fn fibonacci
        param $n: u32
        memory @out: global 0 mut
        {
          %0: u32 = const 1
          %1: u32 = param $n
          %last: u32 = loop L0 %0 %0 (%a: u32, %b: u32) {
            %2: bool = lt %a %1
            if %2 {
            } else {
              break L0 %a
            }
            %3: u32 = add %a %b
            continue L0 %b %3
          }
          store @out %0 %last
          return
        }";
    insta::assert_snapshot!(write(text), @r"
    #pragma OPENCL FP_CONTRACT OFF

    kernel void fibonacci_kernel(
        global uchar *restrict out_1_buffer,
        ulong words0,
        uint n_1
    ) {
        global uint *out_1 = (global uint *)(out_1_buffer + words0);
        uint t_1;
        uint t_2 = 1u;
        uint t_3 = 1u;
        for (;;) {
            if (!(t_2 < n_1)) {
                t_1 = t_2;
                break;
            }
            uint next_1 = t_2 + t_3;
            t_2 = t_3;
            t_3 = next_1;
            continue;
        }
        out_1[1u] = t_1;
        return;
    }
    ");
}

#[test]
fn arrays_atomics_and_barriers() {
    let text = "fn memory
        memory @total: global 0 mut
        memory @tile: shared u32 64
        memory @own: private f32 2
        memory @table: constant f32 1065353216 2139095040
        {
          %l: u32 = builtin local_id.0
          %old: u32 = atomic compare_exchange relaxed @tile %l %l %l
          native group_barrier
          %seen: u32 = load_volatile @tile %old
          %entry: f32 = load @table %seen
          store @own %l %entry
          %wide: u64 = cast %seen
          %before: u64 = atomic max release @total %l %wide
          return
        }";
    insta::assert_snapshot!(write(text), @r"
    #pragma OPENCL FP_CONTRACT OFF
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    constant uint table_1[] = {
        1065353216u, 2139095040u,
    };

    kernel void memory_kernel(
        global uchar *total_1_buffer,
        ulong words0
    ) {
        global ulong *total_1 = (global ulong *)(total_1_buffer + words0);
        local uint tile_1[64];
        private float own_1[2];
        uint t_1 = (uint)get_local_id(0);
        uint t_2 = atomic_cmpxchg((volatile local uint *)&tile_1[t_1], t_1, t_1);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        uint t_3 = *(volatile local uint *)&tile_1[t_2];
        float t_4 = as_float(table_1[t_3]);
        own_1[t_1] = t_4;
        mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        ulong t_5 = atom_max((volatile global ulong *)&total_1[t_1], (ulong)t_3);
        return;
    }
    ");
}

#[test]
fn a_fence_covers_the_device_where_another_group_can_tell() {
    let program = |memory: &str| {
        write(&format!(
            "fn f\nmemory @m: {memory}\n{{\n%i: u32 = const 0\n\
             %n: u32 = atomic add acq_rel @m %i %i\nreturn\n}}"
        ))
    };
    let text = program("global 0 mut");
    let order = [
        "memory_scope_device",
        "DEVICE_RELEASE();",
        "atomic_add(",
        "DEVICE_ACQUIRE();",
    ];
    assert!(order.map(|part| text.find(part).unwrap()).is_sorted());
    let text = program("shared u32 1");
    assert!(
        text.contains("mem_fence") && !text.contains("DEVICE"),
        "{text}"
    );
}

#[test]
fn braces_nest_no_deeper_than_c_promises() {
    let open = |level| format!("loop L{level} {{\nif %p {{\n");
    let close = |level| format!("}} else {{\ncontinue L{level}\n}}\nbreak L{level}\n}}\n");
    let (opens, closes): (String, String) = (
        (0..70).map(open).collect(),
        (0..70).rev().map(close).collect(),
    );
    let closes = closes.replace("} else {\ncontinue", "return\n} else {\ncontinue");
    let program = write(&format!(
        "fn deep\nparam $p: bool\n{{\n%p: bool = param $p\n{opens}{closes}return\n}}"
    ));
    let deepest = program
        .lines()
        .map(|line| line.len() - line.trim_start().len())
        .max();
    assert_eq!(deepest, Some(4 * 100));
    assert!(program.contains("goto again_1;") && program.contains("again_1:;"));
}

#[test]
fn a_subgroup_operation_is_an_error() {
    let result = try_write("fn f {\n%a: bool = const true\n%b: u64 = native ballot %a\nreturn\n}");
    assert!(matches!(result, Err(EmitError::NotLowered { .. })));
}
