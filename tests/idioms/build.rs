//! Writes the kernels of the seeds that `LANEFOLD_TEST_IDIOMS` names, such as `100..400`.

#[allow(dead_code)]
#[path = "../suite/differential/random.rs"]
mod random;
#[path = "src/write/mod.rs"]
mod write;

use std::{env, fs, path::Path};

/// The seeds of an ordinary test run.
const QUICK: &str = "0..24";

fn main() {
    println!("cargo::rerun-if-env-changed=LANEFOLD_TEST_IDIOMS");
    let seeds = env::var("LANEFOLD_TEST_IDIOMS").unwrap_or_else(|_| QUICK.to_owned());
    let parse = |(first, end): (&str, &str)| Some(first.parse().ok()?..end.parse().ok()?);
    let seeds = seeds.split_once("..").and_then(parse);
    let seeds = seeds.expect("LANEFOLD_TEST_IDIOMS is a range, such as 100..400");
    let modules: String = seeds.clone().map(write::module).collect();
    let case = |seed: u64| format!("case!({seed}, seed{seed}),\n");
    let cases: String = seeds.map(case).collect();
    let file = format!("{modules}\npub const CASES: &[Case] = &[\n{cases}];\n");
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("kernels.rs"), file).expect("OUT_DIR can be written");
}
