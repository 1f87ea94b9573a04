//! Pictures, and VTK files for ParaView.

use std::{array, path::Path};

use anyhow::{Context, Result};
use image::{Rgb, RgbImage};
use lanefold::prelude::*;
use vtkio::model::{
    Attribute, Attributes, ByteOrder, Coordinates, DataSet, Extent, RectilinearGridPiece, Version,
    Vtk,
};

use crate::solver::Flow;

/// Draws the vorticity in the plane of x and y. Red turns one way, and blue the other.
pub fn picture<T: Float, const N: usize>(flow: &Flow<T, N>, path: &Path) -> Result<()> {
    let cells = flow.cells();
    let (rows, columns) = (cells[N - 2], cells[N - 1]);
    let first = array::from_fn(|axis| if axis < N - 2 { cells[axis] / 2 } else { 0 });
    let plane = array::from_fn(|axis| if axis < N - 2 { 1 } else { cells[axis] });
    let (u, v) = (
        flow.velocity(N - 1, first, plane)?,
        flow.velocity(N - 2, first, plane)?,
    );
    let curl = |column: u32, row: u32| {
        let at = row as usize * columns + column as usize;
        (v[at + 1] - v[at] - u[at + columns] + u[at]).to_f32()
    };
    let (width, height) = (columns as u32 - 1, rows as u32 - 1);
    let all = (0..width * height).map(|pixel| curl(pixel % width, pixel / width).abs());
    let strongest = all.fold(f32::MIN_POSITIVE, f32::max);
    let picture = RgbImage::from_fn(width, height, |column, row| {
        let curl = (4.0 * curl(column, height - 1 - row) / strongest).tanh();
        let fades = [(-curl).max(0.0), 0.7 * curl.abs(), curl.max(0.0)];
        Rgb(fades.map(|fade| (255.0 - 210.0 * fade) as u8))
    });
    (picture.save(path)).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes the velocity and the pressure of each cell.
pub fn vtk<T: Float, const N: usize>(flow: &Flow<T, N>, path: &Path) -> Result<()> {
    let cells = flow.cells();
    let pressure: Vec<f32> = flow.pressure()?.into_iter().map(T::to_f32).collect();
    // VTK has three axes, and its first is the fastest. A 2-d flow is one cell thick.
    let mut velocity = vec![0.0; 3 * pressure.len()];
    let mut corners: [Vec<f32>; 3] = array::from_fn(|_| vec![0.0, 1.0]);
    for (place, axis) in (0..N).rev().enumerate() {
        corners[place] = (0..=cells[axis]).map(|index| index as f32).collect();
        for (cell, value) in flow.velocity(axis, [0; N], cells)?.into_iter().enumerate() {
            velocity[3 * cell + place] = value.to_f32();
        }
    }
    let extent = Extent::Dims(corners.each_ref().map(|line| line.len() as u32));
    let [x, y, z] = corners.map(Into::into);
    let cell = vec![
        Attribute::vectors("velocity").with_data(velocity),
        Attribute::scalars("pressure", 1).with_data(pressure),
    ];
    let file = Vtk {
        version: Version::new_legacy(4, 2),
        title: format!("lanefold's fluid example at time {}", flow.time),
        byte_order: ByteOrder::BigEndian,
        file_path: None,
        data: DataSet::inline(RectilinearGridPiece {
            extent,
            coords: Coordinates { x, y, z },
            data: Attributes {
                point: vec![],
                cell,
            },
        }),
    };
    (file.export_be(path)).with_context(|| format!("cannot write {}", path.display()))
}
