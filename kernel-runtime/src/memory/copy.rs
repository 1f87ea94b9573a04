//! Copies within a device.
//!
//! A GPU's Vulkan driver may give a copy to its transfer engine, which is built for the bus and has
//! a fifth of the memory's speed. So there a large copy runs as a kernel.

use lanefold_ir::{Axis, Binding, Builder, Exit, Function, Id, Memory, Scalar, Space};
use lanefold_lang::{LowerError, Source};

use super::BufferRegion;
use crate::call::Call;
use crate::queue::Request;
use crate::{Backend, DeviceKind, Error, Result};

/// Below this a copy gains less than compiling the kernel costs.
const KERNEL_BYTES: u64 = 4 << 20;

/// `to[i] = from[i]`, over words. It has no checks, so its range must be the length of both.
fn copy_words() -> Result<Function, LowerError> {
    let mut function = Function::new("copy_from");
    let [from, to] = [(0, "from"), (1, "to")].map(|(number, name)| {
        function.add_memory(Memory {
            name: name.to_owned(),
            space: Space::Global {
                binding: Binding::Argument(number),
                writable: number == 1,
            },
        })
    });
    let mut builder = Builder::new(&mut function);
    let index = builder.id(Id::Global(Axis::Linear));
    let word = builder.load(Scalar::U32, from, index);
    builder.store(to, index, word);
    function.body = builder.finish(Exit::Return);
    Ok(function)
}

/// Copies between regions of the same size. `to` is borrowed mutably, so they do not overlap.
pub(super) fn copy(from: BufferRegion<'_>, to: BufferRegion<'_>) -> Result<()> {
    let device = &to.storage.device;
    if from.storage.device != *device {
        return Err(Error::WrongDevice {
            what: "the source of `copy_from`".to_owned(),
            found: from.storage.device.to_string(),
            expected: device.to_string(),
        });
    }
    let info = device.info();
    let slow = (info.backend, info.kind) == (Backend::Vulkan, DeviceKind::Gpu);
    let words = (from.pointer().offset | to.pointer().offset | to.bytes).is_multiple_of(4);
    if !(slow && words && to.bytes >= KERNEL_BYTES) {
        return to.run(Request::Room, |queue| queue.copy(from, to));
    }
    // SAFETY: it is launched only here, over as many items as each region has aligned words.
    let mut call = Call::new(unsafe { Source::from_ir("copy_from", copy_words) });
    call.memory::<u32>(from, false, &[], &[]);
    call.memory::<u32>(to, true, &[], &[]);
    call.copy = Some((from.id(), to.overwrite()));
    device.launch(to.bytes as usize / 4, call)
}
