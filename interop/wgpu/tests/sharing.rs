//! wgpu and lanefold on one device, with Vulkan's validation layer watching both.

use std::sync::{Mutex, Once};
use std::thread;

use anyhow::Result;
use lanefold::prelude::*;
use lanefold_wgpu::wgpu::{self, BufferUsages as Usages};
use lanefold_wgpu::{Gpu, Instance};

/// What wgpu has logged as an error or as a lack of the layer. That includes the layer's messages.
static COMPLAINTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let text = record.args().to_string();
        if record.level() == log::Level::Error || text.contains("unable to find layer") {
            COMPLAINTS.lock().unwrap().push(text);
        }
    }

    fn flush(&self) {}
}

fn with_gpu(test: impl FnOnce(Gpu) -> Result<()>) {
    static START: Once = Once::new();
    static TURN: Mutex<()> = Mutex::new(());
    START.call_once(|| {
        log::set_logger(&Logger).unwrap();
        log::set_max_level(log::LevelFilter::Debug);
    });
    let _turn = TURN.lock();
    let mut flags = wgpu::InstanceFlags::debugging();
    if std::env::var("LANEFOLD_TEST_WITHOUT").is_ok_and(|it| it.contains("layer")) {
        eprintln!("LANEFOLD_TEST_WITHOUT: the Vulkan validation layer is OFF");
        flags = wgpu::InstanceFlags::empty();
    }
    let instance = Instance::new(flags).unwrap();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let gpu = instance.open(&adapter, &Default::default()).unwrap();
    drop((instance, adapter));
    test(gpu).unwrap();
    assert_eq!(std::mem::take(&mut *COMPLAINTS.lock().unwrap()), [""; 0]);
}

#[kernel]
fn add(amount: u32, y: &mut [u32]) {
    y[global_linear_id()] += amount;
}

/// Gives a function that has wgpu triple the 64 elements of `buffer`.
fn tripler(gpu: &Gpu, buffer: &wgpu::Buffer) -> impl Fn() + use<> {
    let source = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) { y[i] *= 3u; }";
    let (device, queue) = (gpu.device().clone(), gpu.queue().clone());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry {
            binding: 0,
            resource: buffer.as_entire_binding(),
        }],
    });
    move || {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        queue.submit([encoder.finish()]);
    }
}

fn copy(gpu: &Gpu, from: &wgpu::Buffer, to: &wgpu::Buffer) {
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(from, 0, to, 0, None);
    gpu.queue().submit([encoder.finish()]);
}

#[test]
fn both_libraries_change_a_buffer_in_the_order_of_the_calls() {
    with_gpu(|gpu| {
        let queues = [gpu.compute().clone(), gpu.compute().new_queue()?];
        let (mut y, mut expected) = (gpu.compute().upload(&[1; 1000])?, 1u32);
        let triple = tripler(&gpu, &gpu.share(&y, Usages::STORAGE)?);
        thread::scope(|scope| {
            // Another thread uses the driver's queue all the while.
            scope.spawn(|| {
                let mut own = gpu.compute().zeros::<u32>(1000).unwrap();
                for round in 1..200 {
                    gpu.compute().launch(64, add(1, &mut own)).unwrap();
                    assert_eq!(own.to_vec().unwrap()[0], round);
                }
            });
            for round in 0..200 {
                queues[round as usize % 2].launch(64, add(round, &mut y))?;
                triple();
                expected = expected.wrapping_add(round).wrapping_mul(3);
                if round % 50 == 49 {
                    assert_eq!(y.slice(63..65)?.to_vec()?, [expected, 1]);
                    y.slice_mut(..64)?.fill(expected)?;
                }
            }
            Ok(())
        })
    });
}

#[test]
fn either_side_may_be_dropped_first() {
    with_gpu(|gpu| {
        let compute = gpu.compute().clone();
        let kept = gpu.share(&compute.upload(&[5u32; 64])?, Usages::COPY_SRC)?;
        let (other, mut y) = (compute.upload(&[6u32; 64])?, compute.zeros::<u32>(64)?);
        copy(&gpu, &kept, &gpu.share(&y, Usages::COPY_DST)?);
        drop((kept, gpu));
        compute.launch(64, add(1, &mut y))?;
        assert_eq!((y.to_vec()?, other.to_vec()?), (vec![6; 64], vec![6; 64]));
        Ok(())
    });
}

#[test]
fn a_failure_follows_the_data_through_wgpu() {
    with_gpu(|gpu| {
        let (mut x, y) = (
            gpu.compute().zeros::<u32>(4)?,
            gpu.compute().zeros::<u32>(4)?,
        );
        gpu.compute().launch(5, add(1, &mut x))?;
        copy(
            &gpu,
            &gpu.share(&x, Usages::COPY_SRC)?,
            &gpu.share(&y, Usages::COPY_DST)?,
        );
        assert!(matches!(y.to_vec(), Err(lanefold::Error::Kernel(_))));
        Ok(())
    });
}

#[test]
fn each_refusal_names_its_cause() {
    #[track_caller]
    fn assert_error<T>(result: lanefold_wgpu::Result<T>, part: &str) {
        let text = result.map(drop).unwrap_err().to_string();
        assert!(text.contains(part), "{text}");
    }
    with_gpu(|gpu| {
        let x = gpu.compute().zeros::<u32>(4)?;
        assert_error(gpu.share(&x, Usages::MAP_READ), "MAP_READ");
        assert_error(
            gpu.share(&x.slice(1..)?, Usages::VERTEX),
            "starts at byte 4",
        );
        assert_error(gpu.share(&x.slice(..0)?, Usages::VERTEX), "has 0 bytes");
        assert_error(
            gpu.share(&Device::open("checker")?.zeros::<u32>(4)?, Usages::VERTEX),
            "on checker",
        );

        let open = |descriptor| gpu.instance().open(gpu.adapter(), &descriptor);
        let required_features = wgpu::Features::all();
        assert_error(
            open(wgpu::DeviceDescriptor {
                required_features,
                ..Default::default()
            }),
            "lacks",
        );
        let required_limits = wgpu::Limits {
            max_bind_groups: 999,
            ..Default::default()
        };
        assert_error(
            open(wgpu::DeviceDescriptor {
                required_limits,
                ..Default::default()
            }),
            "max_bind_groups",
        );
        let other = Instance::new(wgpu::InstanceFlags::empty())?;
        assert_error(
            other.open(gpu.adapter(), &Default::default()),
            "another instance's",
        );
        Ok(())
    });
}
