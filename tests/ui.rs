//! What does not compile, and what the error says. `TRYBUILD=overwrite` records the errors anew.

#[test]
fn errors_name_the_users_line_and_what_to_do() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
