//! Tables of particles: `x y z vx vy vz q m`, as text or as a NumPy array.

use std::fmt::Write;
use std::path::Path;

use common::input::{has_extension, read_text};
use common::tensors::{Dtype, npy};
use common::{InFile, Result, ensure, invalid};
use rayon::prelude::*;

use super::table::{self, Column};
use super::units::{CHARGE, LENGTH, MASS, SPEED};
use crate::particle::{Particle, check_all};

const COLUMNS: [Column; 8] = [
    Column { names: &["x", "x0", "posx", "positionx", "rx"], units: LENGTH },
    Column { names: &["y", "y0", "posy", "positiony", "ry"], units: LENGTH },
    Column { names: &["z", "z0", "posz", "positionz", "rz"], units: LENGTH },
    Column { names: &["vx", "vx0", "v0x", "velx", "velocityx"], units: SPEED },
    Column { names: &["vy", "vy0", "v0y", "vely", "velocityy"], units: SPEED },
    Column { names: &["vz", "vz0", "v0z", "velz", "velocityz"], units: SPEED },
    Column { names: &["q", "charge", "电荷", "电荷量"], units: CHARGE },
    Column { names: &["m", "mass", "质量"], units: MASS },
];

/// Reads a table. If the run is `relativistic`, speeds must be below that of light.
pub fn read(path: &Path, relativistic: bool, warnings: &mut Vec<String>) -> Result<Vec<Particle>> {
    if has_extension(path, "npy") {
        return read_array(path, relativistic).in_file(path);
    }
    let text = read_text(path, table::MAX_BYTES)?;
    super::in_file(path, warnings, |warnings| parse(&text, relativistic, warnings))
}

/// The same for a table in memory.
pub fn parse(text: &str, relativistic: bool, warnings: &mut Vec<String>) -> Result<Vec<Particle>> {
    let check = |row| Particle::from_row(row).check(relativistic);
    let table = table::read(text, &COLUMNS, check, warnings)?;
    Ok(table.rows.into_iter().map(Particle::from_row).collect())
}

fn read_array(path: &Path, relativistic: bool) -> Result<Vec<Particle>> {
    let array = npy::open(path)?;
    let shape = &array.entry.shape;
    ensure!(matches!(shape[..], [(1..), 8]), "expected the shape (particles, 8), not {shape:?}");
    let rows: Vec<[f64; 8]> = match array.entry.dtype {
        Dtype::F64 => array.read_all()?,
        Dtype::F32 => array.read_all::<[f32; 8]>()?.iter().map(|row| row.map(f64::from)).collect(),
        other => return Err(invalid!("expected float64 or float32, not {other}")),
    };
    let particles: Vec<_> = rows.into_iter().map(Particle::from_row).collect();
    check_all(&particles, relativistic, "row").map(|()| particles)
}

/// The course's text for `particles`, which reads back exactly.
pub fn format(particles: &[Particle]) -> String {
    let chunks = particles.par_chunks(1 << 12).map(|chunk| {
        let mut text = String::new();
        for particle in chunk {
            let [x, y, z, vx, vy, vz, q, m] = particle.to_row();
            let _ = writeln!(text, "{x:e} {y:e} {z:e} {vx:e} {vy:e} {vz:e} {q:e} {m:e}");
        }
        text
    });
    chunks.collect()
}
