//! Each test starts itself again under `mpiexec`, on this machine alone.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::{array, env, thread};

use anyhow::Result;
use lanefold::prelude::*;
use lanefold_mpi::mpi::{self, topology::SimpleCommunicator, traits::*};
use lanefold_mpi::{Domain, Error, Grid, Side};

const MARK: &str = "LANEFOLD_TEST_RANK";

/// The ranks take these in turn, so that they differ in kind.
fn selectors() -> Vec<String> {
    let list = env::var("LANEFOLD_TEST_DEVICES").unwrap_or("cpu,checker".into());
    let mut list = Vec::from_iter(list.split(',').map(str::to_owned));
    list.sort_by_key(|selector| selector != "cpu");
    list
}

/// Runs `test` on so many ranks. One that has not finished in five minutes has hung.
fn on_ranks(counts: &[usize], test: impl FnOnce(&SimpleCommunicator) -> Result<()>) {
    if env::var_os(MARK).is_some() {
        let universe = mpi::initialize().unwrap();
        test(&universe.world()).unwrap();
        return println!("this rank has finished");
    }
    for count in counts {
        let output = Command::new("mpiexec")
            .args([
                "-launcher",
                "fork",
                "-hosts",
                "127.0.0.1",
                "-n",
                &count.to_string(),
            ])
            .arg(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
            .envs([(MARK, "1"), ("MPIEXEC_TIMEOUT", "300")])
            .envs([("HYDRA_IFACE", "lo"), ("UCX_TLS", "self,sm")])
            .output()
            .expect("the tests need MPICH, which `cargo xtask test` installs");
        let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        let finished = out.matches("this rank has finished").count();
        assert!(
            output.status.success() && finished == *count,
            "on {count} ranks:\n{out}\n{errors}"
        );
    }
}

fn own_device(world: &SimpleCommunicator) -> Result<Device> {
    let selectors = selectors();
    Ok(Device::open(
        &selectors[world.rank() as usize % selectors.len()],
    )?)
}

/// The offset of the `k`th cell of a cube of `width` cells a side.
#[device]
fn offset<const N: usize>(k: usize, width: usize) -> [usize; N] {
    let (mut rest, mut offset) = (k, [0; N]);
    for index in &mut offset {
        *index = rest % width;
        rest /= width;
    }
    offset
}

/// It reaches every cell of the halo, corners too, and weighs each differently.
#[kernel]
fn smooth<const N: usize>(halo: usize, cells: usize, u: &View<f32, N>, next: &mut View<f32, N>) {
    let (at, mut sum) = (global_id::<N>(), 0.0);
    for k in 0..cells {
        let offset = offset::<N>(k, 2 * halo + 1);
        sum += u[array::from_fn(|axis| at[axis] + offset[axis] - halo)] * (k % 7 + 1) as f32;
    }
    next[at] = sum * 0.00390625 + u[at] * 0.5;
}

/// The cells of a box, in row-major order.
fn cells<const N: usize>(ranges: &[Range<usize>; N]) -> Vec<[usize; N]> {
    (0..N).fold(vec![[0; N]], |all, axis| {
        let with =
            |at: [usize; N], index| array::from_fn(|k| if k == axis { index } else { at[k] });
        (all.into_iter()
            .flat_map(|at| ranges[axis].clone().map(move |index| with(at, index))))
        .collect()
    })
}

/// A value for each cell of the domain and its halo, by its index in the array of one device.
fn value<const N: usize>(at: [usize; N]) -> f32 {
    (at.iter().fold(7, |all, index| (all * 31 + index) % 1009)) as f32 * 0.37
}

const STEPS: usize = 3;

/// The program for one device, which copies its own periodic ghost cells.
fn on_one<const N: usize>(shape: [usize; N], halo: usize, periodic: [bool; N]) -> Result<Vec<f32>> {
    let (device, padded) = (Device::open("cpu:1")?, shape.map(|n| n + 2 * halo));
    let values = Vec::from_iter(cells(&padded.map(|n| 0..n)).into_iter().map(value));
    let upload = || device.upload(&values)?.into_shape(padded);
    let (mut u, mut next, interior) = (upload()?, upload()?, shape.map(|n| halo..halo + n));
    for _ in 0..STEPS {
        for axis in (0..N).filter(|&axis| periodic[axis]) {
            for (from, to) in [(shape[axis], 0), (halo, halo + shape[axis])] {
                let source = array::from_fn(|k| {
                    if k == axis {
                        from..from + halo
                    } else {
                        0..padded[k]
                    }
                });
                u.copy_within(source, array::from_fn(|k| if k == axis { to } else { 0 }))?;
            }
        }
        device.launch(
            interior.clone(),
            smooth(halo, (2 * halo + 1).pow(N as u32), &u, &mut next),
        )?;
        std::mem::swap(&mut u, &mut next);
    }
    Ok(u.view().slice(interior)?.to_vec()?)
}

fn compare<const N: usize>(
    world: &SimpleCommunicator,
    device: &Device,
    shape: [usize; N],
    halo: usize,
    periodic: [bool; N],
) -> Result<()> {
    let grid = Grid::new(
        world,
        device,
        Domain::new(shape).halo(halo).periodic(periodic),
    )?;
    // Only its own cells and its boundary have values, so that a halo that is not filled shows.
    let field = || -> Result<NdBuffer<f32, N>> {
        let mut field = grid.zeros()?;
        field.fill(f32::NAN)?;
        let sides =
            (0..N).flat_map(|axis| [Side::Low, Side::High].map(|side| grid.boundary(axis, side)));
        for own in sides.flatten().chain([grid.interior()]) {
            let global =
                |at: [usize; N]| array::from_fn::<_, N, _>(|k| at[k] + grid.part()[k].start);
            let values = Vec::from_iter(cells(&own).into_iter().map(global).map(value));
            field.view_mut().slice(own)?.write(&values)?;
        }
        Ok(field)
    };
    let (mut u, mut next, reach) = (field()?, field()?, (2 * halo + 1).pow(N as u32));
    for step in 0..STEPS {
        if step == 1 {
            grid.exchange(&mut u)?;
            device.launch(grid.interior(), smooth(halo, reach, &u, &mut next))?;
        } else {
            grid.launch(&mut u, |cells, u| {
                device.launch(cells, smooth(halo, reach, u, &mut next))
            })?;
        }
        std::mem::swap(&mut u, &mut next);
    }
    let root = world.size() as usize - 1;
    let whole = grid.gather(&u, root)?;
    assert_eq!(whole.is_some(), grid.rank() == root);
    if let Some(whole) = whole {
        let bits = |values: Vec<f32>| Vec::from_iter(values.into_iter().map(f32::to_bits));
        assert!(whole.iter().all(|it| it.is_finite()));
        assert!(
            bits(whole) == bits(on_one(shape, halo, periodic)?),
            "{grid:?}, {halo}, {periodic:?}"
        );
    }
    Ok(())
}

#[test]
fn stencils_give_the_field_of_one_device_bit_for_bit() {
    on_ranks(&[1, 2, 4, 6], |world| {
        let device = own_device(world)?;
        for halo in [1, 2] {
            for periodic in [[false, false], [true, false], [true, true]] {
                compare(world, &device, [13, 11], halo, periodic)?;
            }
            for periodic in [[false; 3], [false, true, true], [true; 3]] {
                compare(world, &device, [7, 5, 7], halo, periodic)?;
            }
        }
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(u8)]
enum Cell {
    Fluid,
    Wall,
}

#[test]
fn fields_of_several_types_are_exchanged_reduced_and_coarsened() {
    on_ranks(&[1, 6], |world| {
        let device = lanefold_mpi::best_device(world)?;
        let domain = Domain::new([20, 12]).periodic([true; 2]).coarsenings(2);
        let grid = Grid::new(world, &device, domain)?;
        let (mut x, mut kinds, ids) = (
            grid.zeros::<u64>()?,
            grid.zeros::<(Cell, u32)>()?,
            grid.ids(),
        );
        launch!(device, grid.interior(), |at| {
            let [i, j] = ids.global(at);
            x[at] = (i * 12 + j) as u64;
            kinds[at] = (
                if ids.local([0, 0]) == Some(at) {
                    Cell::Wall
                } else {
                    Cell::Fluid
                },
                j as u32,
            );
        })?;
        let (mut shifted, mut moved) = (grid.zeros::<u64>()?, grid.zeros::<(Cell, u32)>()?);
        grid.launch(&mut (&mut x, &mut kinds), |cells, (x, kinds)| {
            launch!(device, cells, |[i, j]| {
                shifted[[i, j]] = x[[i + 1, j + 1]];
                moved[[i, j]] = kinds[[i + 1, j + 1]];
            })
        })?;
        let sum = reduce!(device, grid.interior(), 0, |a, b| a + b, |at| shifted[at]);
        assert_eq!(grid.reduce(sum, |a, b| a + b)?, 239 * 120);
        let order = grid.reduce(Ok(grid.rank() as u64 + 1), |a, b| 10 * a + b)?;
        assert_eq!(order, if world.size() == 1 { 1 } else { 123_456 });
        if let Some(moved) = grid.gather(&moved, 0)? {
            assert_eq!([moved[0], moved[239]], [(Cell::Fluid, 1), (Cell::Wall, 0)]);
        }

        let coarse = grid.coarsen()?;
        let (mut sums, mut above) = (coarse.zeros::<u64>()?, coarse.zeros::<u64>()?);
        launch!(device, coarse.interior(), |[i, j]| {
            sums[[i, j]] = x[[2 * i - 1, 2 * j - 1]] + x[[2 * i, 2 * j]];
        })?;
        coarse.launch(&mut sums, |cells, sums| {
            launch!(device, cells, |[i, j]| above[[i, j]] = sums[[i - 1, j]])
        })?;
        if let Some(above) = coarse.gather(&above, 0)? {
            let expected = |k: u64| 2 * ((k / 6 + 9) % 10 * 24 + k % 6 * 2) + 13;
            assert_eq!(above, Vec::from_iter((0..60).map(expected)));
        }
        let coarsest = coarse.coarsen()?;
        assert_eq!(coarsest.shape(), [5, 3]);
        assert!(matches!(coarsest.coarsen(), Err(Error::Indivisible { .. })));
        Ok(())
    });
}

#[track_caller]
fn assert_error<T>(result: lanefold_mpi::Result<T>, part: &str) {
    let text = result.map(drop).unwrap_err().to_string();
    assert!(text.contains(part), "{text}");
}

#[test]
fn an_error_on_one_rank_is_an_error_on_all() {
    on_ranks(&[1, 2, 4, 6], |world| {
        let (device, is_last) = (Device::open("cpu:1")?, world.rank() == world.size() - 1);
        assert_error(
            Grid::new(
                world,
                &device,
                Domain::new([1, 2]).halo(3).periodic([true; 2]),
            ),
            "thinner than 3",
        );
        let grid = Grid::new(world, &device, Domain::new([12, 6]))?;
        let (mut u, mut next) = (grid.zeros::<u32>()?, grid.zeros::<u32>()?);
        launch!(device, grid.interior(), |at| {
            assert!(!is_last, "the last rank gives up");
            u[at] = 1;
        })?;
        let outcome = grid.launch(&mut u, |cells, u| {
            launch!(device, cells, |at| next[at] = u[at])
        });
        assert_eq!(matches!(outcome, Err(Error::Device(_))), is_last);
        assert_error(outcome, "gives up");
        assert_error(grid.exchange(&mut u), "gives up");
        assert_error(grid.gather(&u, 0), "gives up");
        let sum = reduce!(device, grid.interior(), 0, |a, b| a + b, |at| u[at]);
        assert_error(grid.reduce(sum, |a, b| a + b), "gives up");
        assert_error(grid.sync(), "gives up");

        u.fill(2)?;
        let mut wrong = NdBuffer::<u32, 2>::zeros(&device, [1, 1])?;
        assert_error(
            grid.exchange(if is_last { &mut wrong } else { &mut u }),
            "found [1, 1]",
        );
        assert_error(grid.gather(&u, 6), "no rank 6");
        if world.size() > 1 {
            assert_error(
                if is_last {
                    grid.sync()
                } else {
                    grid.exchange(&mut u)
                },
                "same call",
            );
            let domain = Domain::new([12, 6 + usize::from(is_last)]);
            assert_error(Grid::new(world, &device, domain), "same call");
        }
        assert!(grid.gather(&u, 0)?.is_none_or(|whole| whole == [2; 72]));
        Ok(())
    });
}

#[test]
fn a_rank_that_leaves_early_is_an_error_on_the_others() {
    on_ranks(&[2, 4], |world| {
        let device = Device::open("cpu:1")?;
        for panics in [false, true] {
            let run = || -> lanefold_mpi::Result<()> {
                let grid = Grid::new(world, &device, Domain::new([16]))?;
                let (_other, coarse) = (
                    Grid::new(world, &device, Domain::new([9, 9]))?,
                    grid.coarsen()?,
                );
                let mut u = grid.zeros::<f32>()?;
                if grid.rank() == 1 {
                    assert!(!panics, "this panic is the test's own");
                    return Ok(u.flat().slice(99..).map(drop)?);
                }
                assert_error(grid.exchange(&mut u), "rank 1 has dropped");
                coarse.sync()
            };
            match catch_unwind(AssertUnwindSafe(run)) {
                Ok(outcome) if world.rank() == 1 => assert_error(outcome, "out of bounds"),
                Ok(outcome) => assert_error(outcome, "rank 1 has dropped"),
                Err(_) => assert!(panics && world.rank() == 1),
            }
        }
        Ok(())
    });
}
