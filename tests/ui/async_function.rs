use lanefold::prelude::*;

#[device]
async fn later() {}

fn main() {}
