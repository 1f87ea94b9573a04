//! What does not compile, and what the error says. `TRYBUILD=overwrite` records the errors anew.

#[test]
fn errors_name_the_users_line_and_what_to_do() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/*.rs");
    // In these rustc lists the impls of an operator, to which each feature adds.
    match [
        cfg!(feature = "glam"),
        cfg!(feature = "ndarray"),
        cfg!(feature = "num-complex"),
    ] {
        [false, false, false] => cases.compile_fail("tests/ui/no_features/*.rs"),
        [true, true, true] => cases.compile_fail("tests/ui/all_features/*.rs"),
        _ => eprintln!("Left out: the errors of operators, recorded for no features and for all."),
    }
}
