//! Tables of particles: `x y z vx vy vz q m`, as text or as a NumPy array.

use std::fmt::Write;
use std::path::Path;

use common::input::{file_len, has_extension, read_at};
use common::table::{Column, Reading};
use common::tensors::{Dtype, npy};
use common::{InFile, Result, ensure, invalid};
use rayon::prelude::*;

use super::table::{self, column};
use super::units::{CHARGE, LENGTH, MASS, SPEED};
use super::{beam, plainly};
use crate::particle::{Particle, check_all};

/// Momenta, slopes and energies, which beam codes write where velocities are expected.
const NO_SPEED: &str = "px py pz p xp yp x' y' gbx gby gbz e ek energy momentum 动量 能量";

pub(super) const COLUMNS: [Column; 8] = [
    column("x x0 posx positionx rx 位置x x位置 x坐标 坐标x", LENGTH, ""),
    column("y y0 posy positiony ry 位置y y位置 y坐标 坐标y", LENGTH, ""),
    column("z z0 posz positionz rz 位置z z位置 z坐标 坐标z", LENGTH, ""),
    column("vx vx0 v0x velx velocityx 速度x x速度 速度vx", SPEED, NO_SPEED),
    column("vy vy0 v0y vely velocityy 速度y y速度 速度vy", SPEED, NO_SPEED),
    column("vz vz0 v0z velz velocityz 速度z z速度 速度vz", SPEED, NO_SPEED),
    column("q charge 电荷 电荷量 电量 电荷q", CHARGE, ""),
    column("m mass 质量 质量m", MASS, ""),
];

/// All that a table says of its particles.
#[derive(Debug, Default)]
pub struct ParticleFile {
    /// In its order.
    pub particles: Vec<Particle>,
    /// In s, unless all start at 0.
    pub start_times: Vec<f64>,
    /// What each counts for in the moments, unless all count alike.
    pub weights: Vec<f64>,
}

impl From<Vec<Particle>> for ParticleFile {
    fn from(particles: Vec<Particle>) -> Self {
        Self { particles, ..Self::default() }
    }
}

/// Reads a table. If the run is `relativistic`, speeds must be below that of light.
pub fn read(path: &Path, relativistic: bool, warnings: &mut Vec<String>) -> Result<Vec<Particle>> {
    plainly(warnings, |reading| read_with(path, relativistic, reading))
}

/// The same with the user's choice of columns and encoding.
pub fn read_with(path: &Path, relativistic: bool, reading: &mut Reading) -> Result<Vec<Particle>> {
    Ok(read_all(path, relativistic, reading)?.particles)
}

/// The same with any start times and weights.
pub fn read_all(path: &Path, relativistic: bool, reading: &mut Reading) -> Result<ParticleFile> {
    if has_extension(path, "npy") {
        return read_array(path, relativistic).map(Into::into).in_file(path);
    }
    reading
        .parse_file(path, table::MAX_BYTES, |text, reading| parse_with(text, relativistic, reading))
}

/// About how many particles a regular file has, by its length and that of its first lines.
pub fn rough_count(path: &Path) -> Result<f64> {
    const SAMPLE_BYTES: u64 = 1 << 16;
    let len = file_len(path)?;
    if has_extension(path, "npy") {
        return Ok(len as f64 / size_of::<[f64; 8]>() as f64);
    }
    let sample: Vec<u8> = read_at(path, 0, len.min(SAMPLE_BYTES) as usize)?;
    // A shorter piece, such as that between CR and LF, has no room for a particle.
    let lines = sample.split(|byte| b"\r\n".contains(byte)).filter(|line| line.len() > 8);
    Ok(lines.count() as f64 * len as f64 / sample.len().max(1) as f64)
}

/// Reads a table in memory.
pub fn parse(text: &str, relativistic: bool, warnings: &mut Vec<String>) -> Result<Vec<Particle>> {
    Ok(plainly(warnings, |reading| parse_with(text, relativistic, reading))?.particles)
}

fn parse_with(text: &str, relativistic: bool, reading: &mut Reading) -> Result<ParticleFile> {
    if let Some(file) = beam::parse(text, relativistic, reading)? {
        return Ok(file);
    }
    let checked = |row| {
        let particle = Particle::from_row(row);
        particle.check(relativistic).map(|()| particle)
    };
    Ok(table::read(text, ["particle", ""], &COLUMNS, checked, reading)?.rows.into())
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
