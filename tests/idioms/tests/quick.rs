//! The first few generated kernels. `cargo xtask idioms` runs thousands.

use std::process::Command;

#[test]
fn devices_agree_with_the_host_on_idioms() {
    let output = Command::new(env!("CARGO_BIN_EXE_idioms")).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{text}");
    assert!(!text.contains(": 0 kernels give"), "{text}");
}
