//! Draws frame after frame in a window.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use lanefold_wgpu::{Gpu, Instance, wgpu};
use wgpu::CurrentSurfaceTexture as Current;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

use crate::painter::Painter;
use crate::simulation::Pond;

const STEPS_A_FRAME: usize = 2;

struct Scene {
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    settings: wgpu::SurfaceConfiguration,
    gpu: Gpu,
    pond: Pond,
    painter: Painter,
}

impl Scene {
    fn new(events: &ActiveEventLoop) -> Result<Self> {
        let window =
            Arc::new(events.create_window(Window::default_attributes().with_title("waves"))?);
        let instance = Instance::new(wgpu::InstanceFlags::from_env_or_default())?;
        let surface = instance.create_surface(window.clone())?;
        let adapter = pollster::block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
            compatible_surface: Some(&surface),
            ..Default::default()
        }))?;
        let gpu = instance.open(&adapter, &Default::default())?;
        let mut settings =
            (surface.get_default_config(&adapter, 1, 1)).context("the adapter cannot draw here")?;
        settings.present_mode = wgpu::PresentMode::AutoVsync;
        let pond = Pond::new(gpu.compute())?;
        let mut scene = Self {
            painter: Painter::new(&gpu, &pond, settings.format)?,
            window,
            surface,
            settings,
            gpu,
            pond,
        };
        scene.fit();
        Ok(scene)
    }

    fn fit(&mut self) {
        let size = self.window.inner_size();
        (self.settings.width, self.settings.height) = (size.width.max(1), size.height.max(1));
        self.surface.configure(self.gpu.device(), &self.settings);
    }

    fn frame(&mut self) -> Result<()> {
        (0..STEPS_A_FRAME).try_for_each(|_| self.pond.step())?;
        let stepped = self.gpu.compute().event()?;
        match self.surface.get_current_texture() {
            Current::Success(frame) | Current::Suboptimal(frame) => {
                self.painter.draw(&frame.texture);
                self.gpu.queue().present(frame);
            }
            Current::Outdated => self.fit(),
            Current::Timeout | Current::Occluded => {}
            Current::Lost | Current::Validation => bail!("the window can no longer be drawn in"),
        }
        self.window.request_redraw();
        // wgpu draws whatever the buffer holds, so this is where a kernel's panic would show.
        Ok(stepped.wait()?)
    }
}

struct Application {
    scene: Option<Scene>,
    frames_left: u64,
    outcome: Result<()>,
}

impl ApplicationHandler for Application {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        self.outcome = Scene::new(events).map(|scene| self.scene = Some(scene));
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match (event, &mut self.scene) {
            (WindowEvent::CloseRequested, _) => self.frames_left = 0,
            (WindowEvent::Resized(_), Some(scene)) => scene.fit(),
            (WindowEvent::RedrawRequested, Some(scene))
                if self.frames_left > 0 && self.outcome.is_ok() =>
            {
                self.frames_left -= 1;
                self.outcome = scene.frame();
            }
            _ => {}
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if self.frames_left == 0 || self.outcome.is_err() {
            self.scene = None;
            events.exit();
        }
    }
}

pub fn show(frames: u64) -> Result<()> {
    let events = EventLoop::new().context("cannot open a window; `--png FILE` needs none")?;
    let mut application = Application {
        scene: None,
        frames_left: frames,
        outcome: Ok(()),
    };
    events.run_app(&mut application)?;
    application.outcome
}
