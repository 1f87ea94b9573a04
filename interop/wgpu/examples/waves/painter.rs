//! Draws the pond from the buffer that the simulation writes. This half is wgpu's.

use lanefold_wgpu::{Gpu, wgpu};

use crate::simulation::{Pond, SIDE};

pub struct Painter {
    gpu: Gpu,
    pipeline: wgpu::RenderPipeline,
    bindings: wgpu::BindGroup,
}

impl Painter {
    pub fn new(gpu: &Gpu, pond: &Pond, format: wgpu::TextureFormat) -> lanefold_wgpu::Result<Self> {
        let height = gpu.share(&pond.height.flat(), wgpu::BufferUsages::STORAGE)?;
        let module = &gpu
            .device()
            .create_shader_module(wgpu::include_wgsl!("draw.wgsl"));
        let options = wgpu::PipelineCompilationOptions {
            constants: &[("side", SIDE as f64)],
            ..Default::default()
        };
        let pipeline = gpu
            .device()
            .create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: None,
                layout: None,
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: options.clone(),
                    buffers: &[],
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: None,
                    compilation_options: options,
                    targets: &[Some(format.into())],
                }),
                primitive: Default::default(),
                depth_stencil: None,
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            });
        let bindings = gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: height.as_entire_binding(),
            }],
        });
        Ok(Self {
            gpu: gpu.clone(),
            pipeline,
            bindings,
        })
    }

    /// Draws the pond as the launches so far leave it.
    pub fn draw(&self, target: &wgpu::Texture) {
        let mut encoder = self
            .gpu
            .device()
            .create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        self.gpu.queue().submit([encoder.finish()]);
    }
}
