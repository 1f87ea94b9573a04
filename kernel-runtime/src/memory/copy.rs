//! Copies between buffers.
//!
//! A GPU's Vulkan driver may give a copy to its transfer engine, which is built for the bus and has
//! a fifth of the memory's speed. So there a large copy runs as a kernel, as one with strides does
//! on every device.

use std::cmp::Reverse;

use lanefold_ir::{
    Axis, BinaryOp, Binding, Builder, Exit, Function, Id, MAX_RANK, Memory, Role, Scalar, Space,
};
use lanefold_lang::{LowerError, Source};
use smallvec::SmallVec;

use super::{BufferRegion, transfer};
use crate::call::Call;
use crate::{Backend, DeviceKind, Error, Result};

/// Below this a copy gains less than compiling the kernel costs.
const KERNEL_BYTES: u64 = 4 << 20;

/// One axis of a copy: its extent, and its stride in the source and in the destination.
#[derive(Clone, Copy)]
pub(super) struct CopyAxis {
    pub extent: usize,
    pub strides: [usize; 2],
}

/// `to[at] = from[at]` for two views of words of `BYTES`. It has no checks.
fn copy_words<const RANK: usize, const BYTES: usize>() -> Result<Function, LowerError> {
    let word = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64][BYTES.ilog2() as usize];
    let mut function = Function::new("copy_from");
    function.attributes.rank = Some(RANK);
    let mut b = Builder::new(&mut function);
    let [from, to] = [(0, "from"), (1, "to")].map(|(number, name)| {
        let memory = b.function.add_memory(Memory {
            name: name.to_owned(),
            space: Space::Global {
                binding: Binding::Argument(number),
                writable: number == 1,
            },
        });
        let mut params = |what: &str, role: Role| {
            let add = |axis: usize| {
                (b.function).add_param(format!("{name}.{what}.{axis}"), Scalar::U64, role)
            };
            std::array::from_fn::<_, RANK, _>(add)
        };
        params("shape", Role::Extent);
        let strides = params("stride", Role::Stride);
        let mut index = b.constant(Scalar::U64, 0);
        for (axis, stride) in (0..).zip(strides) {
            let (id, stride) = (b.id(Id::Global(Axis::Index(axis))), b.param(stride));
            let step = b.binary(BinaryOp::Mul, id, stride);
            index = b.binary(BinaryOp::Add, index, step);
        }
        (memory, index)
    });
    let value = b.load(word, from.0, from.1);
    b.store(to.0, to.1, value);
    function.body = b.finish(Exit::Return);
    Ok(function)
}

/// Launches [`copy_words`] over `axes`, which count words of `bytes`.
fn launch<const RANK: usize>(
    [from, to]: [BufferRegion<'_>; 2],
    bytes: usize,
    axes: &[CopyAxis],
) -> Result<()> {
    let (mut shape, mut strides) = ([1; RANK], [[0; RANK]; 2]);
    for (place, axis) in (RANK - axes.len()..).zip(axes) {
        shape[place] = axis.extent;
        [strides[0][place], strides[1][place]] = axis.strides;
    }
    let build = match bytes {
        1 => copy_words::<RANK, 1>,
        2 => copy_words::<RANK, 2>,
        4 => copy_words::<RANK, 4>,
        _ => copy_words::<RANK, 8>,
    };
    // SAFETY: it is launched only here, over the shape of two views that lie in their regions, and
    // whose words are aligned.
    let mut call = Call::new(unsafe { Source::from_ir("copy_from", build) });
    call.memory::<u8>(from, false, &shape, &strides[0]);
    call.memory::<u8>(to, true, &shape, &strides[1]);
    if to.bytes == (shape.iter().product::<usize>() * bytes) as u64 {
        call.copy = Some((from.id(), to.overwrite()));
    }
    to.storage.device.launch(shape, call)
}

/// Goes through the host, once the source is ready. If that is failed, so is the destination.
fn between_devices(from: BufferRegion<'_>, to: BufferRegion<'_>) -> Result<()> {
    match transfer::to_vec::<u8>(from, from.bytes as usize) {
        Ok(bytes) => transfer::write(to, &bytes),
        Err(cause @ Error::Kernel { .. }) => to.change(None, |context| context.mark(to, &cause)),
        Err(error) => Err(error),
    }
}

/// Copies between regions of the same size. `to` is borrowed mutably, so they do not overlap.
pub(super) fn copy(from: BufferRegion<'_>, to: BufferRegion<'_>) -> Result<()> {
    if from.storage.device != to.storage.device {
        return between_devices(from, to);
    }
    let info = to.storage.device.info();
    let slow = (info.backend, info.kind) == (Backend::Vulkan, DeviceKind::Gpu);
    let words = (from.pointer().offset | to.pointer().offset | to.bytes).is_multiple_of(4);
    if !(slow && words && to.bytes >= KERNEL_BYTES) {
        return to.change(Some(from), |context| context.copy(from, to));
    }
    let all = CopyAxis {
        extent: to.bytes as usize / 4,
        strides: [1; 2],
    };
    launch::<1>([from, to], 4, &[all])
}

/// Copies elements of `size` bytes between two views on one device, which fill their regions and share no element.
/// The strides count bytes.
pub(super) fn copy_strided(
    from: BufferRegion<'_>,
    to: BufferRegion<'_>,
    size: usize,
    mut axes: SmallVec<[CopyAxis; MAX_RANK]>,
) -> Result<()> {
    if to.bytes == 0 {
        return copy(from.skip(from.bytes), to);
    }
    // Neighbouring items then write neighbouring words. The bytes of an element are one more axis.
    axes.retain(|axis| axis.extent > 1);
    axes.sort_unstable_by_key(|axis| Reverse(axis.strides[1]));
    axes.push(CopyAxis {
        extent: size,
        strides: [1; 2],
    });
    axes.dedup_by(|fast, slow| {
        let continues = slow.strides == fast.strides.map(|stride| stride * fast.extent);
        if continues {
            (slow.extent, slow.strides) = (slow.extent * fast.extent, fast.strides);
        }
        continues
    });
    let Some((row, outer @ [_, ..])) = axes.split_last_mut() else {
        return copy(from, to);
    };
    let offsets = (from.pointer().offset | to.pointer().offset) as usize;
    let strides = outer.iter().flat_map(|axis| axis.strides);
    let all = strides.fold(offsets | row.extent | 8, |all, stride| all | stride);
    let bytes: usize = 1 << all.trailing_zeros();
    row.extent /= bytes;
    for axis in outer {
        axis.strides = axis.strides.map(|stride| stride / bytes);
    }
    axes.retain(|axis| axis.extent > 1);
    launch_any_rank([from, to], bytes, &axes)
}

fn launch_any_rank(regions: [BufferRegion<'_>; 2], bytes: usize, axes: &[CopyAxis]) -> Result<()> {
    match axes.len() {
        0..=3 => launch::<3>(regions, bytes, axes),
        4..=MAX_RANK => launch::<MAX_RANK>(regions, bytes, axes),
        _ => (0..axes[0].extent).try_for_each(|index| {
            let layer =
                |side: usize| regions[side].skip((index * axes[0].strides[side] * bytes) as u64);
            launch_any_rank([layer(0), layer(1)], bytes, &axes[1..])
        }),
    }
}
