//! The JSON file that tells `visualize.py` what a trajectory does not: times, charges, outlines.

use std::f64::consts::TAU;

use serde_json::{Value, json};

use crate::fields::{Element, Grid, Kind, Part, Pattern};
use crate::simulation::{Additions, Simulation};
use crate::surface::{Shape, Surface};
use crate::vector::{Placement, Vec3, vec3};

const CIRCLE_POINTS: usize = 48;

type Lines = Vec<Vec<Vec3>>;

/// The scene of `simulation`. Endless things are drawn about as large as the bounded ones.
pub fn to_json(simulation: &Simulation) -> String {
    format!("{}\n", scene(simulation, &Additions::default()))
}

/// What a finished run adds, by which the page knows its files and whether records skip turns.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The last position of the first and of the last particle.
    pub ends: [Vec3; 2],
    /// How many hits there are, and the sum of their times.
    pub hits: (usize, f64),
    /// The most that an orbit turns between two records.
    pub radians_per_record: f64,
}

/// The scene of a run with its `outcome`.
pub fn of_run(simulation: &Simulation, additions: &Additions, outcome: &Outcome) -> String {
    let mut scene = scene(simulation, additions);
    scene["records"] = simulation.settings.records().into();
    scene["first_seconds"] = additions.epoch().into();
    scene["ends"] = json!(outcome.ends.map(Vec3::to_array));
    scene["hits"] = json!({ "count": outcome.hits.0, "seconds": outcome.hits.1 });
    scene["radians_per_record"] = outcome.radians_per_record.into();
    format!("{scene}\n")
}

fn scene(simulation: &Simulation, additions: &Additions) -> Value {
    let Simulation { particles, magnetic, electric, surfaces, settings } = simulation;
    let fields = [magnetic, electric];
    let elements = || fields.into_iter().flat_map(|field| &field.elements);
    let radii = surfaces.iter().map(|surface| match surface.shape {
        Shape::Plane { inner, outer } => {
            Some(outer).filter(|r| r.is_finite()).unwrap_or(2.0 * inner)
        }
        Shape::Cylinder { radius, .. } | Shape::Sphere { radius } => radius,
    });
    let bores = elements().map(|element| element.parameters.inverse_size.recip());
    let largest = radii.chain(bores).filter(|r| r.is_finite() && *r > 0.0).reduce(f64::max);
    let reach = largest.unwrap_or(0.1);

    let outlines: Vec<Value> = (surfaces.iter().map(|surface| surface_outline(surface, reach)))
        .chain(elements().map(|element| element_outline(element, reach)))
        .chain(fields.into_iter().flat_map(|field| &field.grids).map(grid_outline))
        .chain(additions.parts.iter().filter_map(|part| part_outline(part, reach)))
        .collect();
    let sign = |charge: f64| {
        if charge > 0.0 {
            '+'
        } else if charge < 0.0 {
            '-'
        } else {
            '0'
        }
    };
    json!({
        "seconds_per_record": settings.dt * settings.record_interval as f64,
        "charges": particles.iter().map(|particle| sign(particle.charge)).collect::<String>(),
        "outlines": outlines,
    })
}

fn part_outline(part: &Part, reach: f64) -> Option<Value> {
    match &part.pattern {
        Pattern::Uniform(_) => None,
        Pattern::Element(element) => Some(element_outline(element, reach)),
        Pattern::Grid(grid) => Some(grid_outline(grid)),
        Pattern::Axial(map) => {
            let ([radius, length], place) = (map.size(), map.grid.place);
            let middle = Placement { at: place.lab_point(vec3(0.0, 0.0, length / 2.0)), ..place };
            Some(outline("field", &middle, tube(radius, length / 2.0, 2)))
        }
    }
}

fn outline(role: &str, place: &Placement, lines: Lines) -> Value {
    let in_lab = |line: &Vec<Vec3>| -> Vec<_> {
        line.iter().map(|&point| place.lab_point(point).to_array()).collect()
    };
    json!({ "role": role, "lines": lines.iter().map(in_lab).collect::<Vec<_>>() })
}

fn surface_outline(surface: &Surface, reach: f64) -> Value {
    let lines = match surface.shape {
        Shape::Plane { inner, outer } => {
            let outer = if outer.is_finite() { outer } else { reach };
            [inner, outer].into_iter().filter(|r| *r > 0.0).map(|r| circle(r, 0.0)).collect()
        }
        Shape::Cylinder { radius, length } if length.is_finite() => tube(radius, length / 2.0, 2),
        Shape::Cylinder { radius, .. } => tube(radius, 2.0 * reach, 2),
        Shape::Sphere { radius } => globe(radius),
    };
    outline(if surface.stops { "aperture" } else { "detector" }, &surface.place, lines)
}

fn element_outline(element: &Element, reach: f64) -> Value {
    let parameters = &element.parameters;
    let radius = Some(parameters.inverse_size.recip()).filter(|r| r.is_finite()).unwrap_or(reach);
    let lines = match element.kind {
        Kind::Dipole => globe(radius),
        Kind::Mirror => Vec::new(),
        Kind::Solenoid => tube(radius, parameters.half_length, 9),
        Kind::Magnet => tube(radius, parameters.half_length, 2),
    };
    outline("field", &parameters.place, lines)
}

fn grid_outline(grid: &Grid) -> Value {
    let ([nx, ny, nz], spacing) = (grid.sides().map(|side| side as f64 - 1.0), grid.spacing());
    let corner = |bits: usize| {
        let [x, y, z] = [1, 2, 4].map(|bit| f64::from(bits & bit != 0));
        vec3(x * nx * spacing.x, y * ny * spacing.y, z * nz * spacing.z)
    };
    let edges = (0..8).flat_map(|from| [1, 2, 4].map(|bit| (from, from | bit)));
    let lines = edges.filter(|(from, to)| from != to).map(|(a, b)| vec![corner(a), corner(b)]);
    outline("field", &grid.place, lines.collect())
}

fn circle(radius: f64, z: f64) -> Vec<Vec3> {
    let angles = (0..=CIRCLE_POINTS).map(|point| TAU * point as f64 / CIRCLE_POINTS as f64);
    angles.map(|angle| vec3(radius * angle.cos(), radius * angle.sin(), z)).collect()
}

fn tube(radius: f64, half_length: f64, rings: usize) -> Lines {
    let height = |ring: usize| half_length * (2.0 * ring as f64 / (rings - 1) as f64 - 1.0);
    let mut lines: Lines = (0..rings).map(|ring| circle(radius, height(ring))).collect();
    let rods = lines[0][1..].iter().step_by(CIRCLE_POINTS / 4);
    let rods: Lines = rods.map(|&end| vec![end, Vec3 { z: half_length, ..end }]).collect();
    lines.extend(rods);
    lines
}

fn globe(radius: f64) -> Lines {
    let parallels = (-2..=2).map(|step| {
        let (sin, cos) = (f64::from(step) * TAU / 12.0).sin_cos();
        circle(radius * cos, radius * sin)
    });
    let meridians = (0..4).map(|step| {
        let (sin, cos) = (f64::from(step) * TAU / 8.0).sin_cos();
        circle(radius, 0.0).iter().map(|p| vec3(p.x * cos, p.x * sin, p.y)).collect()
    });
    parallels.chain(meridians).collect()
}
