//! Other code's commands, devices and buffers, through `lanefold::raw`.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use ash::vk;
use lanefold::prelude::*;
use lanefold::raw::{Access, RawBuffer, opencl, vulkan};

use crate::host::kernels::{add, churn, fail};
use crate::support::{Outcome, assert_error, each_driver, open};

fn each_with_handles(mut test: impl FnMut(&Device) -> Outcome) {
    each_driver(|device| match device.info().backend {
        Backend::Vulkan | Backend::OpenCl => test(device),
        _ => {
            assert_error(vulkan::device_handles(device), &["not a device of vulkan"]);
            assert_error(opencl::device_handles(device), &["not a device of opencl"]);
            Ok(())
        }
    });
}

/// Copies with the driver's own command, and calls `then` while that may be unfinished.
fn copy(
    device: &Device,
    from: &RawBuffer,
    to: &RawBuffer,
    then: impl FnOnce() -> Outcome,
) -> Outcome {
    let accesses = [Access::Read(from), Access::Write(to)];
    if device.info().backend == Backend::OpenCl {
        let (source, target) = (opencl::buffer_handle(from)?, opencl::buffer_handle(to)?);
        let [read_at, write_at, len] =
            [from.offset(), to.offset(), to.size()].map(|it| it as usize);
        let api = cl3::load_library().as_ref().unwrap();
        let enqueue = |queue| {
            api.clEnqueueCopyBuffer(
                queue,
                source,
                target,
                read_at,
                write_at,
                len,
                0,
                null(),
                null_mut(),
            )
        };
        // SAFETY: the command uses the buffers as it says.
        let status = unsafe { opencl::submit(device, &accesses, enqueue) }?;
        assert_eq!(status, Some(0));
        return then();
    }
    let vulkan::DeviceHandles {
        device: api,
        queue_families,
        ..
    } = vulkan::device_handles(device)?;
    let region = vk::BufferCopy {
        src_offset: from.offset(),
        dst_offset: to.offset(),
        size: to.size(),
    };
    // SAFETY: the command uses the buffers as it says, and has finished when its pool is destroyed.
    unsafe {
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(queue_families[0]);
        let pool = api.create_command_pool(&pool, None)?;
        let one = vk::CommandBufferAllocateInfo::default().command_pool(pool);
        let commands = api.allocate_command_buffers(&one.command_buffer_count(1))?;
        api.begin_command_buffer(commands[0], &Default::default())?;
        let (source, target) = (vulkan::buffer_handle(from)?, vulkan::buffer_handle(to)?);
        api.cmd_copy_buffer(commands[0], source, target, &[region]);
        api.end_command_buffer(commands[0])?;
        let info = [vk::SubmitInfo::default().command_buffers(&commands)];
        vulkan::submit(device, &accesses, |queue| {
            api.queue_submit(queue, &info, vk::Fence::null())
        })??;
        let outcome = then();
        let _ = device.sync();
        api.destroy_command_pool(pool, None);
        outcome
    }
}

#[test]
fn a_foreign_command_takes_its_place_among_the_launches_of_all_queues() {
    each_with_handles(|device| {
        let (before, after) = (device.new_queue()?, device.new_queue()?);
        let (mut x, mut y) = (device.upload(&[1; 64])?, device.zeros::<u32>(64)?);
        (0..20).try_for_each(|_| before.launch(64, churn(50_000, &mut x)))?;
        let expected = x.to_vec_async()?;
        let (from, to) = (
            RawBuffer::new(&x.slice(60..)?)?,
            RawBuffer::new(&y.slice(1..5)?)?,
        );
        copy(device, &from, &to, || {
            x.fill(0)?;
            after.launch(64, add(1, &mut y))?;
            let copied = expected.wait()?[0].wrapping_add(1);
            assert_eq!(y.slice(..3)?.to_vec()?, [1, copied, copied]);
            Ok(())
        })?;

        fail(device, &mut x)?;
        copy(device, &from, &to, || Ok(()))?;
        assert_error(y.to_vec(), &["store", "300"]);
        Ok(())
    });
}

#[test]
fn a_raw_buffer_keeps_the_memory_of_a_dropped_buffer() {
    each_with_handles(|device| {
        let kept = RawBuffer::new(&device.upload(&[5u32; 64])?)?;
        let (other, y) = (device.upload(&[6u32; 64])?, device.zeros::<u32>(64)?);
        copy(device, &kept, &RawBuffer::new(&y)?, || Ok(()))?;
        assert_eq!((y.to_vec()?, other.to_vec()?), (vec![5; 64], vec![6; 64]));

        let foreign = RawBuffer::new(&open("checker").zeros::<u32>(1)?)?;
        let accesses = [Access::Read(&foreign)];
        // SAFETY: they submit nothing.
        let refused = unsafe {
            match device.info().backend {
                Backend::OpenCl => opencl::submit(device, &accesses, |_| ()),
                _ => vulkan::submit(device, &accesses, |_| ()),
            }
        };
        assert_error(refused, &["belongs to another device"]);
        Ok(())
    });
}

/// Destroys the device that it was lent with.
struct Destroy(ash::Device, #[expect(dead_code)] Arc<()>);

impl Drop for Destroy {
    fn drop(&mut self) {
        // SAFETY: lanefold is done with it.
        unsafe { self.0.destroy_device(None) };
    }
}

/// A second device on the same hardware, from handles. It holds `token` until it is done with them.
fn lend(device: &Device, token: Arc<()>) -> anyhow::Result<Device> {
    if device.info().backend == Backend::OpenCl {
        let handles = opencl::device_handles(device)?;
        // SAFETY: they are those of a device that is open.
        return Ok(unsafe { opencl::device_from_handles(handles.context, handles.device) }?);
    }
    let handles = vulkan::device_handles(device)?;
    let (instance, physical_device) = (&handles.instance, handles.physical_device);
    let queue_family = handles.queue_families[0];
    let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family);
    let queues = [queue.queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    let mut all = vk::PhysicalDeviceVulkan12Features::default();
    // One that lanefold adds too.
    let mut own = vk::PhysicalDeviceTimelineSemaphoreFeatures::default();
    // SAFETY: the descriptions are valid, and only lanefold uses the device.
    unsafe {
        let refused = vulkan::create_device(instance, physical_device, info.push_next(&mut all));
        assert_error(refused, &["VULKAN_1_2_FEATURES"]);
        let made = vulkan::create_device(instance, physical_device, info.push_next(&mut own))?;
        let lent = vulkan::LentDevice {
            instance,
            physical_device,
            device: &made,
            queue_family,
            queue_count: 1,
            buffer_usage: vk::BufferUsageFlags::VERTEX_BUFFER,
        };
        let too_many = vulkan::LentDevice {
            queue_count: 1000,
            ..lent
        };
        assert_error(vulkan::device_from_handles(too_many, ()), &["1000 queues"]);
        Ok(vulkan::device_from_handles(
            lent,
            Destroy(made.clone(), token),
        )?)
    }
}

#[test]
fn a_lent_device_runs_kernels_and_is_given_back() {
    each_with_handles(|device| {
        let token = Arc::new(());
        let lent = lend(device, token.clone())?;
        assert!(lent != *device && lent.info().name == device.info().name);
        super::model::check(&lent, 7, 2, 600)?;
        drop(lent);
        // A download that was dropped may hold it for a moment longer.
        while Arc::strong_count(&token) > 1 {
            std::thread::yield_now();
        }
        Ok(())
    });
}

#[test]
fn a_lent_buffer_is_used_in_place_and_not_destroyed() {
    each_with_handles(|device| {
        let (owner, token) = (device.upload(&[3u32; 64])?, Arc::new(()));
        let raw = RawBuffer::new(&owner)?;
        device.sync()?;
        // SAFETY: `raw` outlives it, and `owner` is not used meanwhile.
        let mut lent: Buffer<u32> = unsafe {
            if device.info().backend == Backend::OpenCl {
                let handle = opencl::buffer_handle(&raw)?;
                let too_long = opencl::buffer_from_handle::<u32>(device, handle, 65);
                assert_error(too_long, &["has 256 bytes", "need 512"]);
                opencl::buffer_from_handle(device, handle, 60)?
            } else {
                vulkan::buffer_from_handle(device, vulkan::buffer_handle(&raw)?, 60, token.clone())?
            }
        };
        device.launch(60, add(1, &mut lent))?;
        assert_eq!(lent.to_vec()?, [4; 60]);
        device.launch(60, add(1, &mut lent))?;
        drop(lent);
        assert_eq!(Arc::strong_count(&token), 1);
        assert_eq!(owner.slice(59..61)?.to_vec()?, [5, 3]);
        Ok(())
    });
}
