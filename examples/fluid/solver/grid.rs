//! The grid, and the ghost cells around it that spare every other kernel a case for the edges.

use std::array;

use lanefold::{Result, prelude::*};

/// The layers of ghost cells on each side. Convection looks two cells upwind.
pub const GHOSTS: usize = 2;

/// One value for each cell.
pub type Field<T, const N: usize> = NdBuffer<T, N>;
/// One value for each face, by the axis that crosses it.
pub type Faces<T, const N: usize> = [Field<T, N>; N];

#[device]
pub fn next<const N: usize>(mut at: [usize; N], axis: usize) -> [usize; N] {
    at[axis] += 1;
    at
}

#[device]
pub fn previous<const N: usize>(mut at: [usize; N], axis: usize) -> [usize; N] {
    at[axis] -= 1;
    at
}

/// Where the cell `at` has its low face on `axis`.
#[device]
pub fn face_position<T: Float, const N: usize>(at: [usize; N], axis: usize) -> [T; N] {
    let mut position = at.map(|index| T::from_f32((index - GHOSTS) as f32 + 0.5));
    position[axis] -= T::from_f32(0.5);
    position
}

/// A box of cells. An axis that is not periodic ends in walls, along which the fluid slips.
#[derive(Clone, Copy)]
pub struct Grid<const N: usize> {
    pub cells: [usize; N],
    pub periodic: [bool; N],
}

impl<const N: usize> Grid<N> {
    pub fn interior(&self) -> NdRange {
        NdRange::new(self.cells.map(|cells| GHOSTS..GHOSTS + cells))
    }

    /// The grid with half as many cells on each axis, if there is one.
    pub fn coarser(&self) -> Option<Self> {
        let halves = self.cells.iter().all(|&cells| cells % 2 == 0 && cells > 2);
        halves.then(|| Self {
            cells: self.cells.map(|cells| cells / 2),
            ..*self
        })
    }

    pub fn field<T: Float>(&self, device: &Device) -> Result<Field<T, N>> {
        NdBuffer::zeros(device, self.cells.map(|cells| cells + 2 * GHOSTS))
    }

    pub fn faces<T: Float>(&self, device: &Device) -> Result<Faces<T, N>> {
        let fields = (0..N).map(|_| self.field(device));
        let mut fields = fields.collect::<Result<Vec<_>>>()?.into_iter();
        Ok(array::from_fn(|_| {
            fields.next().expect("one for each axis")
        }))
    }

    /// One item for each line of cells along `axis`, ghosts included.
    fn lines(&self, axis: usize) -> [usize; N] {
        let mut lines = self.cells.map(|cells| cells + 2 * GHOSTS);
        lines[axis] = 1;
        lines
    }

    /// Fills the ghosts on the periodic axes.
    pub fn wrap<T: Float>(&self, field: &mut Field<T, N>) -> Result<()> {
        let device = field.device().clone();
        for axis in (0..N).filter(|&axis| self.periodic[axis]) {
            device.launch(self.lines(axis), wrap([&mut *field], axis))?;
        }
        Ok(())
    }

    /// Fills all ghosts. The faces that make up the walls on each axis get that axis' value in `walls`.
    pub fn close<T: Float>(&self, faces: &mut Faces<T, N>, walls: [T; N]) -> Result<()> {
        let device = faces[0].device().clone();
        for (axis, value) in walls.into_iter().enumerate() {
            match self.periodic[axis] {
                true => device.launch(self.lines(axis), wrap(faces.each_mut(), axis))?,
                false => device.launch(self.lines(axis), wall(faces.each_mut(), axis, value))?,
            }
        }
        Ok(())
    }
}

/// The cell at `index` in this item's line.
#[device]
fn in_line<const N: usize>(axis: usize, index: usize) -> [usize; N] {
    let mut at = global_id();
    at[axis] = index;
    at
}

#[kernel]
fn wrap<T: Float, const N: usize, const FIELDS: usize>(
    fields: [&mut View<T, N>; FIELDS],
    axis: usize,
) {
    for field in fields {
        let cells = field.shape()[axis] - 2 * GHOSTS;
        for layer in 0..GHOSTS {
            field[in_line(axis, layer)] = field[in_line(axis, layer + cells)];
            field[in_line(axis, GHOSTS + layer + cells)] = field[in_line(axis, GHOSTS + layer)];
        }
    }
}

#[kernel]
fn wall<T: Float, const N: usize>(faces: [&mut View<T, N>; N], axis: usize, value: T) {
    for (component, field) in faces.into_iter().enumerate() {
        let end = field.shape()[axis] - GHOSTS;
        let (low, high) = match component == axis {
            true => (value, value),
            false => (field[in_line(axis, GHOSTS)], field[in_line(axis, end - 1)]),
        };
        field[in_line(axis, GHOSTS)] = low;
        for layer in 0..GHOSTS {
            field[in_line(axis, layer)] = low;
            field[in_line(axis, end + layer)] = high;
        }
    }
}
