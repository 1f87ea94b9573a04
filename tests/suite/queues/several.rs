//! What several queues of one device share, and what each has to itself.

use std::thread;

use lanefold::{algo, prelude::*};
use lanefold_runtime::hooks;

use crate::host::kernels::{add, churn, double, fail};
use crate::support::{assert_error, each_device, each_driver, open};

#[test]
fn work_on_one_buffer_happens_in_the_order_of_the_calls() {
    each_driver(|device| {
        let queues = [device.clone(), device.new_queue()?, device.new_queue()?];
        let run = |queues: [&Device; 3]| {
            let (mut x, mut y) = (queues[2].upload(&[1; 64])?, queues[1].zeros::<u32>(64)?);
            for k in 0..30 {
                queues[k % 3].launch(64, churn(20_000, &mut x))?;
                queues[(k + 1) % 3].launch(64, double(&x, &mut y))?;
                queues[(k + 2) % 3].launch(64, add(k as u32, &mut x))?;
            }
            lanefold::Result::<_>::Ok((x.to_vec()?, algo::sum(&y)?))
        };
        assert_eq!(run(queues.each_ref())?, run([device; 3])?);
        assert!(queues[1] == *device && open(&device.info().selector) != *device);
        Ok(())
    });
}

#[test]
fn a_wait_covers_work_that_an_earlier_call_has_started() {
    each_driver(|device| {
        let run = |starts: bool| {
            let mut x = device.upload(&[1; 64])?;
            (0..20).try_for_each(|_| device.launch(64, churn(50_000, &mut x)))?;
            if starts {
                drop(device.event()?);
                // The last batch then has no command for the driver.
                x.slice_mut(..0)?.fill(0)?;
                device.sync()?;
            }
            x.to_vec()
        };
        assert_eq!(run(false)?, run(true)?);
        Ok(())
    });
}

#[test]
fn a_failure_follows_the_data_and_only_its_own_queue_syncs_it() {
    each_device(|device| {
        let (first, second) = (device.new_queue()?, device.new_queue()?);
        let (mut x, mut y) = (device.zeros::<u32>(64)?, device.zeros::<u32>(64)?);
        fail(&first, &mut x)?;
        second.launch(64, double(&x, &mut y))?;
        second.sync()?;
        device.sync()?;
        assert_error(y.to_vec(), &["store", "300"]);
        assert_error(first.sync(), &["store", "300"]);

        // The next queue may take this one's place, and must not inherit its failure.
        fail(&first, &mut x)?;
        drop(first);
        device.new_queue()?.sync()?;
        assert_error(x.to_vec(), &["store", "300"]);
        Ok(())
    });
}

#[kernel]
fn say(word: u32) {
    println!("{word}");
}

#[test]
fn queues_print_in_the_order_of_the_calls_and_time_their_own_work() {
    each_device(|device| {
        let other = device.new_queue()?;
        let mut y = other.zeros::<u32>(64)?;
        hooks::capture_prints(device);
        for word in 0..4 {
            [device, &other][word as usize % 2].launch(1, say(word))?;
        }
        device.sync()?;
        assert_eq!(hooks::take_prints(device), "0\n1\n2\n3\n");

        assert!(
            device
                .time(|| other.launch(64, churn(100, &mut y)))?
                .is_zero()
        );
        assert!(
            !other
                .time(|| other.launch(64, churn(100, &mut y)))?
                .is_zero()
        );
        Ok(())
    });
}

#[test]
fn threads_transfer_and_launch_on_the_parts_of_one_buffer() {
    const LEN: usize = 40_000;
    each_device(|device| {
        let mut all = device.zeros::<u32>(3 * LEN)?;
        let (mut front, mut rest) = all.split_at_mut(LEN)?;
        let (mut middle, mut back) = rest.split_at_mut(LEN)?;
        let queue = device.new_queue()?;
        thread::scope(|scope| {
            for part in [&mut front, &mut middle] {
                scope.spawn(move || {
                    for round in 0..40 {
                        part.write(&vec![round; LEN]).unwrap();
                        assert!(part.to_vec().unwrap() == vec![round; LEN]);
                    }
                });
            }
            (0..200).try_for_each(|_| queue.launch(64, add(1, &mut back)))
        })?;
        assert_eq!(all.slice(2 * LEN - 1..2 * LEN + 1)?.to_vec()?, [39, 200]);
        Ok(())
    });
}
