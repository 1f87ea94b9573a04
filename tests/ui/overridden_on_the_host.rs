use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct P(u32);

#[device]
impl PartialEq for P {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn ne(&self, _: &Self) -> bool {
        true
    }
}

#[device]
trait Size {
    fn size(&self) -> u32 {
        1
    }
}

macro_rules! size {
    () => {
        fn size(&self) -> u32 {
            2
        }
    };
}

#[device]
impl Size for P {
    size!();
}

fn main() {}
