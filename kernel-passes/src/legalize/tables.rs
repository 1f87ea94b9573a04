//! Moves long constant tables out of the module and into buffers, which the runtime fills once.
//!
//! A module is a poor place for one. OpenCL promises only 64 KiB of constant memory. Vulkan has none:
//! a table is an initialised private variable, which a driver may copy for each item, and whose
//! compile time can grow as the square of its length.
//!
//! ```text
//! memory @t: constant u32 2 3 5 7 ...  =>  memory @t: table 0
//! ```

use lanefold_ir::target::{Dialect, Feature, Features};
use lanefold_ir::{Binding, Function, MemoryId, Op, Scalar, Space, Table};
use smallvec::smallvec;

/// The most bytes of a table that stays in the module.
const SHORT: usize = 256;

/// Moves each long table that is read. A device that has no narrow loads gets a word for each entry.
pub fn move_tables_to_buffers(function: &mut Function, dialect: Dialect, features: Features) {
    let mut is_read = vec![false; function.memories.len()];
    function.body.visit(&mut |inst| {
        if let Some(memory) = inst.op.memory() {
            is_read[memory.index()] = true;
        }
    });
    let is_loadable = |ty: Scalar| match ty.bits() {
        _ if dialect.capabilities().all_integer_widths => true,
        8 => features.has(Feature::Storage8),
        16 => features.has(Feature::Storage16),
        _ => true,
    };
    let mut widened = Vec::new();
    for (at, memory) in function.memories.iter_mut().enumerate() {
        let Space::Constant { element, data } = &memory.space else {
            continue;
        };
        if !is_read[at] || data.len() * element.bytes() as usize <= SHORT {
            continue;
        }
        let (mut element, data) = (*element, data.clone());
        if !is_loadable(element) {
            widened.push(MemoryId(at as u32));
            element = Scalar::U32;
        }
        let binding = Binding::Table(function.tables.len());
        function.tables.push(Table { element, data });
        memory.space = Space::Global {
            binding,
            writable: false,
        };
    }
    if widened.is_empty() {
        return;
    }
    function.rewrite(|b, inst| {
        if let Op::Load { memory, index, .. } = inst.op
            && widened.contains(&memory)
        {
            let word = b.load(Scalar::U32, memory, index);
            return Some(smallvec![b.cast(b.scalar(inst.results[0]), word)]);
        }
        b.insts.push(inst);
        None
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_of_bytes_has_words_on_a_device_with_no_narrow_loads() {
        let entries = "255 ".repeat(300);
        let text = format!(
            "fn f memory @y: global 0 mut memory @t: constant i8 {entries} {{
              %i: u32 = builtin local_id.0
              %v: i8 = load @t %i
              %w: i32 = cast %v
              store @y %i %w
              return }}"
        );
        for (features, bytes, load) in [(Features::ALL, 300, "i8"), (Features::NONE, 1200, "u32")] {
            let mut function = lanefold_ir::parse(&text).unwrap();
            move_tables_to_buffers(&mut function, Dialect::Vulkan, features);
            lanefold_ir::validate(&function, lanefold_ir::Stage::Any).unwrap();
            assert_eq!(function.tables[0].bytes().len(), bytes);
            let text = function.to_string();
            assert!(text.contains(&format!("{load} = load @t")), "{text}");
        }
    }
}
