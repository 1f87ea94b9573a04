use std::io::Read;

use lanefold::prelude::*;

trait Cyclic {
    fn is_empty(&self) -> bool {
        true
    }
}

impl Cyclic for [i16; 2] {}

trait Loose: Sized {
    fn leading_ones(&self) -> u32 {
        9
    }
}

impl<T: Copy> Loose for T {}

#[device]
trait Source {
    fn bytes(self) -> u32;
}

#[device]
impl<'a> Source for &'a &'a [u8] {
    fn bytes(self) -> u32 {
        1
    }
}

#[kernel]
fn before_the_slice(x: [i16; 2], y: &mut [bool]) {
    y[0] = x.is_empty();
}

#[kernel]
fn before_the_target(y: &mut [u32]) {
    y[0] = (&y[1]).leading_ones();
}

#[kernel]
fn of_another_crate(x: &[u8]) {
    let _ = x.bytes();
}

trait Deep {
    fn first(&self) -> Option<&u32> {
        None
    }
}

impl Deep for &&&&[u32; 2] {}

#[kernel]
fn behind_references(x: [u32; 2], y: &mut [bool]) {
    y[0] = (&&&&x).first().is_some();
}

fn main() {}
