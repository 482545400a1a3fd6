//! Tables of particles as beam codes write them: by momentum or energy, by species, and with start
//! times and weights.

use common::input::quoted;
use common::table::{Column, Content, Presence, Reading, Row, Schema, Table};
use common::{Result, ensure, invalid};

use super::particles::{COLUMNS as USUAL, ParticleFile};
use super::table::column;
use super::units::{ENERGY, MOMENTUM, TIME};
use crate::particle::{ELECTRON_MASS, ELEMENTARY_CHARGE, LIGHT_SPEED, PROTON_MASS, Particle};
use crate::vector::Vec3;

/// Names, the charge in e and the mass in kg (CODATA 2018).
const SPECIES: [(&str, f64, f64); 10] = [
    ("electron e- e 电子", -1.0, ELECTRON_MASS),
    ("positron e+ 正电子", 1.0, ELECTRON_MASS),
    ("proton p p+ h+ 质子", 1.0, PROTON_MASS),
    ("antiproton pbar p- 反质子", -1.0, PROTON_MASS),
    ("muon mu-", -1.0, 1.883_531_627e-28),
    ("antimuon mu+", 1.0, 1.883_531_627e-28),
    ("neutron n 中子", 0.0, 1.674_927_498_04e-27),
    ("deuteron d d+ 氘核", 1.0, 3.343_583_772_4e-27),
    ("alpha he2+", 2.0, 6.644_657_335_7e-27),
    ("h-", -1.0, PROTON_MASS + 2.0 * ELECTRON_MASS),
];

// Where the columns start.
const VELOCITY: usize = 3;
const CHARGE: usize = 6;
const MASS: usize = 7;
const MOMENTA: usize = 8;
const KINETIC: usize = 11;
const DIRECTION: usize = 12;
const KIND: usize = 15;
const START: usize = 16;
const WEIGHT: usize = 17;

fn columns() -> Vec<Column> {
    let amount = |headings| Column::new(headings, Content::Amount);
    let more = [
        column("px 动量x", MOMENTUM, ""),
        column("py 动量y", MOMENTUM, ""),
        column("pz 动量z", MOMENTUM, ""),
        column("energy ek ekin ke kineticenergy 动能 能量", ENERGY, ""),
        amount("dx dirx directionx nx 方向x"),
        amount("dy diry directiony ny 方向y"),
        amount("dz dirz directionz nz 方向z"),
        Column::new("species particle 粒子 种类", Content::Text),
        column("t t0 time starttime 时间", TIME, ""),
        amount("weight 权重"),
    ];
    let by_heading = USUAL[VELOCITY..].iter().chain(&more);
    let by_heading = by_heading.map(|&column| Column { presence: Presence::ByHeading, ..column });
    USUAL[..VELOCITY].iter().copied().chain(by_heading).collect()
}

/// The particles of `text`, unless its header has no more than the course's eight columns need.
pub fn parse(
    text: &str,
    relativistic: bool,
    reading: &mut Reading,
) -> Result<Option<ParticleFile>> {
    let (columns, mut trial) = (columns(), reading.clone());
    let schema = Schema {
        name: "particle",
        prefix: "",
        columns: &columns,
        is_strict: true,
        wording: |_| None,
    };
    // Beside velocities, an energy or a momentum is only a spare column.
    let is_beam_s = |line: &str| {
        line.contains("species")
            || !line.contains("vx") && (line.contains("px") || line.contains("energy"))
    };
    let names_beam = || text.lines().take(5).any(|line| !line.starts_with('#') && is_beam_s(line));
    let table = match Table::open(text, &schema, &mut trial) {
        Err(_) if !names_beam() => return Ok(None),
        table => table?,
    };
    let has = |first: usize, count: usize| (first..first + count).all(|column| table.has(column));
    let has_units = |first: usize, count: usize| {
        (first..first + count).all(|column| table.unit(column).is_some())
    };
    let motion =
        [has(VELOCITY, 3), has(MOMENTA, 3), has(KINETIC, 4)].iter().position(|&is_there| is_there);
    let Some(motion) = motion.map(|way| [VELOCITY, MOMENTA, KINETIC][way]) else {
        ensure!(!has(KINETIC, 1), "an energy needs a direction, in the columns dx, dy and dz");
        return Ok(None);
    };
    let is_usual = motion == VELOCITY && has(CHARGE, 2) && !has(START, 1) && !has(WEIGHT, 1);
    if is_usual || !(has(CHARGE, 2) || has(KIND, 1)) {
        return Ok(None);
    }
    let line = table.header_line().unwrap_or_default();
    ensure!(
        motion != MOMENTA || has_units(MOMENTA, 3),
        "line {line}: the header has no column \"vx\", and momenta need their unit, as in px(MeV/c)"
    );
    ensure!(
        motion != KINETIC || has_units(KINETIC, 1),
        "line {line}: the energy needs its unit, as in energy(MeV)"
    );
    *reading = trial;

    let rows = table.rows(|row| {
        let (charge, mass) = if has(CHARGE, 2) {
            (row.number(CHARGE)?, row.number(MASS)?)
        } else {
            species(&row.name(KIND)?)?
        };
        let particle = Particle {
            position: vector(row, 0)?,
            velocity: velocity(row, motion, mass)?,
            charge,
            mass,
        };
        let or = |column: usize, usual: f64| {
            if row.has(column) { row.number(column) } else { Ok(usual) }
        };
        ensure!(or(WEIGHT, 1.0)? >= 0.0, "the weight is negative");
        particle.check(relativistic)?;
        Ok((particle, (or(START, 0.0)?, or(WEIGHT, 1.0)?)))
    })?;
    ensure!(!rows.is_empty(), "found no rows of particles");
    let (particles, (mut start_times, weights)): (_, (Vec<_>, _)) = rows.into_iter().unzip();
    if start_times.iter().all(|&time| time == 0.0) {
        start_times.clear();
    }
    Ok(Some(ParticleFile { particles, start_times, weights }))
}

fn vector(row: &Row, first: usize) -> Result<Vec3> {
    Ok([row.number(first)?, row.number(first + 1)?, row.number(first + 2)?].into())
}

fn velocity(row: &Row, motion: usize, mass: f64) -> Result<Vec3> {
    ensure!(mass > 0.0, "the mass must be positive, not {mass:e}");
    let beta_gamma = match motion {
        VELOCITY => return vector(row, VELOCITY),
        MOMENTA => vector(row, MOMENTA)? * (mass * LIGHT_SPEED).recip(),
        _ => {
            let (rise, direction) =
                (row.number(KINETIC)? / (mass * LIGHT_SPEED.powi(2)), vector(row, DIRECTION)?);
            ensure!(rise >= 0.0, "the energy is negative");
            ensure!(rise == 0.0 || direction.length() > 0.0, "the direction has no length");
            direction * ((rise * (rise + 2.0)).sqrt() / direction.length().max(f64::MIN_POSITIVE))
        }
    };
    Ok(beta_gamma * (LIGHT_SPEED / beta_gamma.length().hypot(1.0)))
}

/// The charge and the mass of a species.
fn species(name: &str) -> Result<(f64, f64)> {
    let known = SPECIES
        .iter()
        .find(|(names, ..)| names.split(' ').any(|own| own.eq_ignore_ascii_case(name)));
    known.map(|&(_, charge, mass)| (charge * ELEMENTARY_CHARGE, mass)).ok_or_else(|| {
        let usual = SPECIES.map(|(names, ..)| names.split(' ').next().unwrap_or_default());
        invalid!("the species {} is none of {}; give q and m", quoted(name), usual.join(", "))
    })
}
