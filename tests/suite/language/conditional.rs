//! `#[cfg]`, functions inside functions, marked modules, and printing to standard error.

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use crate::support::each_device;

#[device]
mod shapes {
    use lanefold::prelude::*;

    pub trait Area {
        fn area(&self) -> u32;
    }

    #[derive(Clone, Copy, PartialEq, DeviceType)]
    pub struct Square(pub u32);

    pub struct Scaled<'a> {
        pub square: &'a Square,
        #[cfg(not(test))]
        pub unused: String,
    }

    impl Square {
        pub fn max(self, other: Self) -> Self {
            if self == other {
                self
            } else {
                Self(inner::larger(self.0, other.0))
            }
        }
    }

    impl Area for Scaled<'_> {
        fn area(&self) -> u32 {
            2 * (*self.square * *self.square)
        }
    }

    impl std::ops::Mul for Square {
        type Output = u32;

        fn mul(self, other: Self) -> u32 {
            self.0 * other.0
        }
    }

    impl std::fmt::Display for Square {
        fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(out, "{}", self.0.to_string().repeat(2))
        }
    }

    mod inner {
        pub fn larger(a: u32, b: u32) -> u32 {
            a.max(b)
        }
    }
}

use shapes::{Area, Scaled, Square};

cases! {
    against_host:

    fn statements(a, b) -> u32 {
        #[cfg(test)]
        let x = a + 1;
        #[cfg(not(test))]
        let x = no_such_function(vec![a]);
        let mut total = match b {
            #[cfg(any(not(test), target_endian = "big"))]
            0 => 100,
            #[cfg(test)]
            1 => 200,
            _ => x,
        };
        #[cfg(target_endian = "little")]
        {
            total *= 3;
        }
        total
    }

    fn nested(a, b) -> u32 {
        const fn on_the_host() -> u32 {
            std::ptr::null::<u32>().is_null() as u32 + 5
        }
        fn square(x: u32) -> u32 {
            x * x
        }
        fn norm<T: Into<u32>>(x: T, y: u32) -> u32 {
            square(x.into()) + square(y)
        }
        norm(a as u8, b) + const { on_the_host() }
    }

    fn module(a, b) -> u32 {
        Scaled { square: &Square(a).max(Square(b)) }.area()
    }
}

#[kernel]
fn fill(#[cfg(not(test))] unused: Vec<u32>, #[cfg(test)] value: u32, y: &mut [u32]) {
    y[global_linear_id()] = value;
}

#[test]
fn parameters_and_closures_may_be_conditional() {
    each_device(|device| {
        let mut y = device.zeros::<u32>(2)?;
        device.launch(2, fill(4, &mut y))?;
        launch!(device, 2, |i| {
            #[cfg(not(test))]
            missing[i].fetch_add(1, Relaxed);
            #[cfg(test)]
            let more = i as u32;
            y[i] += more;
        })?;
        assert_eq!(
            (y.to_vec()?, Square(3).to_string()),
            (vec![4, 5], "33".to_owned())
        );
        Ok(())
    });
}

#[test]
fn dbg_prints_its_place_and_gives_its_value_back() {
    each_device(|device| {
        let mut y = device.upload(&[20u32])?;
        hooks::capture_prints(device);
        let line = line!() + 2;
        launch!(device, 1, |i| {
            y[i] = dbg!(y[i] + 1) * dbg!(2, Some(i)).0;
            eprintln!("{{{}}}", y[i]);
        })?;
        assert_eq!(y.to_vec()?, [42]);
        let at = |column| format!("[{}:{line}:{column}]", file!());
        let expected = format!(
            "{} y[i] + 1 = 21\n{1} 2 = 2\n{1} Some(i) = Some(0)\n{{42}}\n",
            at(20),
            at(37)
        );
        assert_eq!(hooks::take_prints(device), expected);
        Ok(())
    });
}
