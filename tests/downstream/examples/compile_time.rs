//! Measures what kernels cost to compile: in rustc, and at their first launch.
//!
//! It writes a small crate under `target/`, and builds it with cargo. Given a folder, it only writes
//! the programs there.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

/// A program with `count` kernels of 19 lines, each of which it launches.
fn ordinary_kernels(count: usize, edit: usize) -> String {
    let mut text: String = String::from(
        "use lanefold::prelude::*;
        #[device] fn mix(a: f32, b: f32, t: f32) -> f32 { a + (b - a) * t }\n",
    );
    let mut launches: String = String::new();
    for n in 0..count {
        let seed: usize = if n == 0 { edit } else { n };
        let _ = writeln!(
            text,
            "#[kernel]
            fn k{n}(a: f32, x: &[f32], m: &View<f32, 2>, y: &mut [f32]) {{
                let i = global_linear_id();
                let [rows, columns] = m.shape();
                if i >= rows {{
                    return;
                }}
                let mut sum = {seed}.0;
                for j in 0..columns {{
                    let weight = m[[i, j]].abs().max(0.5);
                    sum += weight * x[j];
                }}
                let peak = x.iter().take(8).fold(0.0f32, |most, &v| most.max(v));
                y[i] = match i % 3 {{
                    0 => mix(sum, peak, a),
                    1 if sum > 0.0 => sum.sqrt(),
                    _ => a * sum + y[i],
                }};
            }}"
        );
        let _ = writeln!(
            launches,
            "d.launch(2, k{n}(0.5, &x, &x.view([2, 2])?, &mut y))?;"
        );
    }
    text + "fn main() -> lanefold::Result<()> {
        let d = Device::open(\"checker\")?;
        let (x, mut y) = (d.zeros::<f32>(4)?, d.zeros::<f32>(2)?);\n"
        + &launches
        + "d.sync() }"
}

/// A program that times the first plan of a kernel of 2,000 lines, and of one that inlines those
/// lines ten times.
fn long_kernels() -> String {
    let mut body: String = String::new();
    for n in 0..500 {
        let _ = writeln!(
            body,
            "let t = x[(i + {n}) % 64] * {n}.5 + a;
            if t > b {{ b = b * 0.5 + t; }} else {{ a -= t; }}
            h = (h ^ {n}).wrapping_mul(31) + (t as u32 >> 3);
            a = a * 0.25 + (h % 7) as f32;"
        );
    }
    let calls: String = "y[i] = long(x, i, y[i]);".repeat(10);
    format!(
        "use lanefold::prelude::*;
        #[device]
        fn long(x: &[f32], i: usize, mut a: f32) -> f32 {{
            let (mut b, mut h) = (1f32, 7u32);
            {body}
            a + b
        }}
        #[kernel]
        fn once(x: &[f32], y: &mut [f32]) {{
            let i = global_linear_id();
            y[i] = long(x, i, y[i]);
        }}
        #[kernel]
        fn ten_times(x: &[f32], y: &mut [f32]) {{
            let i = global_linear_id();
            {calls}
        }}
        fn time(lines: usize, call: impl KernelCall) -> lanefold::Result<()> {{
            let start = std::time::Instant::now();
            let words = Target::vulkan().plan(64, &call)?.spirv().len();
            println!(\"{{lines}} lines to {{words}} words of SPIR-V: {{:.2?}}\", start.elapsed());
            Ok(())
        }}
        fn main() -> lanefold::Result<()> {{
            let d = Device::open(\"checker\")?;
            let (x, mut y) = (d.zeros::<f32>(64)?, d.zeros::<f32>(64)?);
            time(2_000, once(&x, &mut y))?;
            time(20_000, ten_times(&x, &mut y))
        }}"
    )
}

fn main() -> Result<(), Box<dyn Error>> {
    let root: PathBuf = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let given: Option<PathBuf> = std::env::args_os().nth(1).map(PathBuf::from);
    let folder: PathBuf = given
        .clone()
        .unwrap_or_else(|| root.join("target/compile-time"));
    let write = |name: &str, text: String| std::fs::write(folder.join(name), text);
    std::fs::create_dir_all(folder.join("src/bin"))?;
    let dependency: String = format!("lanefold = {{ path = '{}' }}", root.display());
    let package: &str = "[workspace]\n[package]\nname = 'timed'\nedition = '2024'";
    write(
        "Cargo.toml",
        format!("{package}\n[dependencies]\n{dependency}\n"),
    )?;
    write("src/bin/ordinary.rs", ordinary_kernels(100, 0))?;
    write("src/bin/long.rs", long_kernels())?;
    if given.is_some() {
        return Ok(());
    }
    let cargo = |args: &str| -> Result<(), Box<dyn Error>> {
        let mut command: Command = Command::new(env!("CARGO"));
        command
            .args(args.split(' '))
            .arg("--quiet")
            .current_dir(&folder);
        if command.status()?.success() {
            Ok(())
        } else {
            Err(format!("`cargo {args}` failed").into())
        }
    };
    cargo("build --bin ordinary")?;
    write("src/bin/ordinary.rs", ordinary_kernels(100, 1))?;
    let start: Instant = Instant::now();
    cargo("build --bin ordinary")?;
    println!(
        "100 kernels, rebuilt after an edit: {:.1?}",
        start.elapsed()
    );
    let start: Instant = Instant::now();
    cargo("build --bin long")?;
    println!(
        "one function of 2,000 lines, built: {:.1?}",
        start.elapsed()
    );
    (0..5).try_for_each(|_: usize| cargo("run --release --bin long"))
}
