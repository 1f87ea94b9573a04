//! How much shared memory a launch needs, so that `checker` refuses what other devices refuse.

use std::borrow::Cow;

use crate::optimize;
use lanefold_ir::{Axis, Function, Id, Location, Memory, MemoryId, Op, Role, Space};

/// The bytes of shared memory that `kernel` takes in groups of `group`, by index.
///
/// # Errors
/// A memory whose length is not fixed by the group and the specialised scalars, and its line.
pub fn shared_bytes(
    kernel: &Function,
    scalars: &[u64],
    group: &[u64],
    subgroup_width: u32,
) -> Result<u64, (MemoryId, Location)> {
    let is_open = |memory: &Memory| matches!(memory.space, Space::Shared { len: None, .. });
    let mut fixed = Cow::Borrowed(kernel);
    if kernel.memories.iter().any(is_open) {
        let known = |op: &Op| match *op {
            Op::Param(param) if kernel[param].role == Role::Specialized => {
                scalars.get(param.index()).copied()
            }
            Op::Id(Id::SubgroupWidth) => {
                Some(kernel.attributes.subgroup_width(subgroup_width).into())
            }
            Op::Id(Id::LocalRange(Axis::Linear)) => Some(group.iter().product()),
            Op::Id(Id::LocalRange(Axis::Index(k))) => group.get(usize::from(k)).copied(),
            _ => None,
        };
        let copy = fixed.to_mut();
        super::substitute(copy, known);
        optimize::simplify(copy);
        optimize::unroll(copy);
        let mut lengths = Vec::new();
        for (memory, location, len) in super::shared_lengths(copy) {
            lengths.push((memory, len.ok_or((memory, location))?));
        }
        super::set_shared_lengths(copy, &lengths);
    }
    let bytes = |memory: &Memory| match memory.space {
        Space::Shared { element, len, .. } => {
            len.unwrap_or(0).saturating_mul(element.bytes().into())
        }
        _ => 0,
    };
    Ok(fixed
        .memories
        .iter()
        .map(bytes)
        .fold(0, u64::saturating_add))
}

#[cfg(test)]
mod tests {
    #[test]
    fn shared_lengths_come_from_the_group_and_specialised_scalars() {
        let bytes = |role: &str| {
            let text = format!(
                "fn f param $n: u64 {role} memory @a: shared u8 5 memory @b: shared u32 ? {{
            %n: u64 = param $n\n%items: u64 = id local_range.linear\n%len: u64 = mul %n %items
            allocate @b %len\nreturn }}"
            );
            let kernel = lanefold_ir::parse(&text).unwrap();
            super::shared_bytes(&kernel, &[3], &[2, 4], 32).map_err(|fault| fault.1.line)
        };
        assert_eq!(bytes("specialized"), Ok(5 + 4 * 3 * 8));
        assert_eq!(bytes("value"), Err(5));
    }
}
