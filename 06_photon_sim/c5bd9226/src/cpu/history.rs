//! The life of one photon. `history.cuh` does the same, operation for operation.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use glam::{Vec2, Vec3, vec2};

use super::fittings::{from_spot, passes_bowtie, passes_grid};
use super::geometry::{FAR, Ray, Span, dot, flatten, holds, locate, pixel_at, voxel_at};
use super::random::{Philox, azimuth, exponential, pick, uniform};
use crate::model::{Majorants, Model, Phantom, Pose, Screen, Tables, Zone};
use crate::physics::ELECTRON_KEV;
use crate::scene::{Dose, Signal};
use crate::tally::{BATCHES, Class, TOTALS, Total, electronvolts, scaled_square};

/// A photon that has drawn this many times is given up.
const MAX_EVENTS: u32 = 1 << 20;

/// What a photon does next.
enum Stage {
    /// Take Woodcock steps through voxels, up to this distance.
    Walk {
        leave: f32,
    },
    /// Collide in a material, and perhaps in a voxel.
    Collide {
        material: usize,
        voxel: Option<usize>,
    },
    /// Meet the detector or miss it.
    Escape,
    Done,
}

struct Photon {
    number: u64,
    /// How often it has drawn random words.
    events: u32,
    energy: f32,
    class: Class,
    /// From the last collision on.
    ray: Ray,
    /// How far along the ray it is.
    distance: f32,
    /// The pixel that the source aimed it at.
    target: Option<u32>,
}

/// Follows photons on one thread.
pub struct Tracker<'a> {
    model: &'a Model,
    /// The view that the next photons are in.
    pub(super) pose: &'a Pose,
    random: Philox,
    /// The images and voxels, which all threads add to.
    shared: &'a [AtomicU64],
    /// The totals and batches, which are few and would be fought over.
    own: Vec<u64>,
    spans: Vec<Span>,
}

impl<'a> Tracker<'a> {
    /// A tracker that adds to `tallies`.
    pub fn new(model: &'a Model, tallies: &'a [AtomicU64]) -> Self {
        Self {
            model,
            pose: &model.poses[0],
            random: Philox::new(model.scene.seed),
            shared: tallies,
            own: vec![0; model.layout.images()],
            spans: vec![Span { enter: 0.0, leave: 0.0 }; model.zones.len()],
        }
    }

    /// Adds what it has kept to itself to the tallies.
    pub fn finish(self) {
        for (sum, own) in self.shared.iter().zip(self.own).filter(|&(_, own)| own > 0) {
            sum.fetch_add(own, Relaxed);
        }
    }

    /// Follows photon `number` under full physics.
    #[inline(always)]
    pub fn follow(&mut self, number: u64) {
        let (mut photon, depth_word) = self.emit(number);
        self.own[Total::Photons as usize] += 1;
        self.own[Total::Emitted as usize] += u64::from(electronvolts(photon.energy));
        let mut stage = self.cross(&mut photon, depth_word);
        loop {
            stage = match stage {
                Stage::Walk { leave } => self.walk(&mut photon, leave),
                Stage::Collide { material, voxel } => self.collide(&mut photon, material, voxel),
                Stage::Escape => {
                    self.own[Total::Escaped as usize] += u64::from(electronvolts(photon.energy));
                    return self.detect(&mut photon);
                }
                Stage::Done => return,
            }
        }
    }

    /// Follows those of photons 4 `group` to 4 `group` + 3 that are among `numbers`, in the
    /// absorption model. They share one draw, since most need a single word.
    #[inline(always)]
    pub fn transmit(&mut self, group: u64, numbers: &std::ops::Range<u64>) {
        let words = self.random.words([group as u32, (group >> 32) as u32, 0, 1]);
        for (number, word) in (4 * group..).zip(words) {
            if !numbers.contains(&number) {
                continue;
            }
            self.own[Total::Photons as usize] += 1;
            if word <= self.model.survivor_bound {
                let (mut photon, _) = self.emit(number);
                if let Stage::Escape = self.cross(&mut photon, word) {
                    self.detect(&mut photon);
                }
            }
        }
    }

    #[inline(always)]
    fn draw(&self, number: u64, events: &mut u32) -> [u32; 4] {
        *events += 1;
        self.random.words([number as u32, (number >> 32) as u32, *events, 0])
    }

    /// A new photon, and a spare random word.
    #[inline(always)]
    fn emit(&self, number: u64) -> (Photon, u32) {
        let (Model { energies, tables, fittings, .. }, Pose { beam, screen, .. }) =
            (self.model, self.pose);
        let has_spot = fittings.shapes.spot != Vec2::ZERO;
        let mut events = 0;
        loop {
            let [across, up, energy_word, spare] = self.draw(number, &mut events);
            let place = vec2(uniform(across >> 9, 23), uniform(up >> 9, 23));
            let (mut ray, chance) = Ray::of_beam(beam, place);
            if uniform((across & 0x1ff) << 9 | up & 0x1ff, 18) >= chance {
                continue;
            }
            let node = match tables.spectrum.is_empty() {
                true => 0,
                false => pick(&tables.spectrum, Tables::SPECTRUM_BITS, energy_word),
            };
            if has_spot || !fittings.bowtie.is_empty() {
                let [bowtie_word, across, up, _] = self.draw(number, &mut events);
                if !passes_bowtie(fittings, place, node, bowtie_word) {
                    continue;
                }
                if has_spot {
                    ray = from_spot(fittings, beam, place, [across, up]);
                }
            }
            let target = pixel_at(screen, place.mul_add(beam.pixel_span, beam.first_pixel));
            let (energy, class) = (energies.energy(node), Class::Primary);
            return (Photon { number, events, energy, class, ray, distance: 0.0, target }, spare);
        }
    }

    /// The distance to the detector and the pixel there, if the photon is heading for it.
    #[inline(always)]
    fn hit(&self, photon: &Photon) -> Option<(f32, u32)> {
        let (distance, place) = photon.ray.landing(&self.pose.screen)?;
        let pixel = match photon.class {
            Class::Primary => photon.target,
            _ => pixel_at(&self.pose.screen, place),
        };
        Some((distance, pixel?))
    }

    #[inline(always)]
    fn attenuation(&self, material: usize, node: usize) -> f32 {
        self.model.tables.attenuation[material * self.model.energies.nodes as usize + node]
    }

    /// Goes from surface to surface until the optical depth drawn with `word` is used up.
    #[inline(always)]
    fn cross(&mut self, photon: &mut Photon, word: u32) -> Stage {
        let model = self.model;
        for (span, zone) in self.spans.iter_mut().zip(&model.zones) {
            *span = photon.ray.span(zone);
        }
        if model.phantom.as_ref().is_some_and(|phantom| phantom.is_alone) {
            let Span { enter, leave } = self.spans[0];
            photon.distance = enter.max(0.0);
            return if photon.distance < leave { Stage::Walk { leave } } else { Stage::Escape };
        }
        let end = self.hit(photon).map_or(FAR, |(distance, _)| distance);
        let node = model.energies.node(photon.energy) as usize;
        let mut depth = exponential(word);
        while photon.distance < end {
            let (zone, next) = locate(&self.spans, photon.distance);
            let next = next.min(end);
            match zone.map_or(Zone::NOTHING, |zone| model.zones[zone].fill) {
                Zone::NOTHING => {}
                Zone::VOXELS => return Stage::Walk { leave: next },
                material => {
                    let mu = self.attenuation(material as usize, node);
                    let thickness = mu * (next - photon.distance);
                    if depth < thickness {
                        photon.distance += depth / mu;
                        return Stage::Collide { material: material as usize, voxel: None };
                    }
                    depth -= thickness;
                }
            }
            photon.distance = next;
        }
        Stage::Escape
    }

    /// Woodcock tracking: steps as if through the local majorant, and collides with the chance that
    /// the voxel's attenuation has of it.
    #[inline(always)]
    fn walk(&mut self, photon: &mut Photon, leave: f32) -> Stage {
        let model = self.model;
        let Some(Phantom { volume, lattice, majorants, is_alone }) = &model.phantom else {
            unreachable!("only a volume's zone holds voxels")
        };
        let ray = photon.ray.mapped(&lattice.to_voxels);
        let rates = (ray.direction * Vec3::from(lattice.cells_per_voxel)).abs();
        let per_cell = 1.0 / rates.x.max(rates.y).max(rates.z);
        let octant = ray.direction.cmplt(Vec3::ZERO).bitmask() as usize;
        let (node, nodes) = (model.energies.node(photon.energy) as usize, model.energies.nodes);
        let mut indices = voxel_at(lattice, ray.at(photon.distance));
        while photon.events < MAX_EVENTS {
            let words = self.draw(photon.number, &mut photon.events);
            for [length_word, chance_word] in [[words[0], words[1]], [words[2], words[3]]] {
                let mut cell = indices;
                for (index, multiplier) in cell.iter_mut().zip(lattice.cell_multipliers) {
                    *index = ((u64::from(*index) * u64::from(multiplier)) >> 32) as u32;
                }
                let entry = majorants.map[8 * flatten(cell, lattice.cell_counts) + octant];
                let level = u32::from(entry >> Majorants::REACH_BITS);
                let reach = f32::from(entry % (1 << Majorants::REACH_BITS)) * per_cell;
                let free_path = majorants.free_paths[(level * nodes) as usize + node];
                let step = exponential(length_word) * free_path;
                photon.distance += step.min(reach);
                if photon.distance >= leave {
                    if *is_alone {
                        return Stage::Escape;
                    }
                    photon.distance = leave;
                    let word = self.draw(photon.number, &mut photon.events)[3];
                    return self.cross(photon, word);
                }
                indices = voxel_at(lattice, ray.at(photon.distance));
                if step < reach {
                    let voxel = flatten(indices, lattice.counts);
                    let (material, density) = volume.voxels().content(voxel);
                    let chance = self.attenuation(material, node) * density * free_path;
                    if uniform(chance_word >> 9, 23) < chance {
                        return Stage::Collide { material, voxel: Some(voxel) };
                    }
                }
            }
        }
        self.own[Total::Abandoned as usize] += 1;
        self.own[Total::Escaped as usize] += u64::from(electronvolts(photon.energy));
        Stage::Done
    }

    /// Scatters or absorbs the photon, and sends on what is left of it.
    #[inline(always)]
    fn collide(&mut self, photon: &mut Photon, material: usize, voxel: Option<usize>) -> Stage {
        let Model { energies, tables, .. } = self.model;
        let [process_word, angle_word, fine_word, depth_word] =
            self.draw(photon.number, &mut photon.events);
        let node = energies.node(photon.energy);
        let place = material * energies.nodes as usize + node as usize;
        let [compton, scattering] = tables.processes[place];
        let (mut energy, haversine, class);
        if process_word < scattering {
            class = if process_word < compton { Class::Compton } else { Class::Rayleigh };
            let law = 2 * material + usize::from(class == Class::Rayleigh);
            let row = (node + fine_word % Tables::ROW_NODES) / Tables::ROW_NODES;
            let first = (law * tables.rows as usize + row as usize) << Tables::ANGLE_BITS;
            let bin = pick(&tables.angles[first..], Tables::ANGLE_BITS, angle_word);
            let root = uniform(bin << 12 | fine_word >> 4 & 0xfff, Tables::ANGLE_BITS + 12);
            haversine = (root * root) * (root * root);
            energy = photon.energy;
            if class == Class::Compton {
                energy *= 1.0 / (energy * (2.0 / ELECTRON_KEV as f32)).mul_add(haversine, 1.0);
            }
        } else {
            let count = tables.line_count as usize;
            let lines = &tables.lines[place * count..][..count];
            let line = lines.iter().find(|line| angle_word < line.threshold);
            energy = line.map_or(0.0, |line| line.energy).min(photon.energy);
            (haversine, class) = (uniform(fine_word & 0xffff, 16), Class::Multiple);
        }
        if energy < energies.cutoff {
            energy = 0.0;
        }
        photon.ray.origin = photon.ray.at(photon.distance);
        self.deposit(photon, electronvolts(photon.energy) - electronvolts(energy), material, voxel);
        if energy == 0.0 {
            return Stage::Done;
        }
        photon.ray.turn(haversine, azimuth(fine_word >> 16));
        photon.class = if photon.class == Class::Primary { class } else { Class::Multiple };
        (photon.energy, photon.distance) = (energy, 0.0);
        self.cross(photon, depth_word)
    }

    /// Tallies `amount` eV at the origin of the photon's ray.
    #[inline(always)]
    fn deposit(&mut self, photon: &Photon, amount: u32, material: usize, voxel: Option<usize>) {
        let model = self.model;
        self.own[Total::Deposited as usize] += u64::from(amount);
        if model.scene.dose == Dose::None || amount == 0 {
            return;
        }
        let batch = TOTALS + photon.number as usize % BATCHES;
        self.own[batch + material * BATCHES] += u64::from(amount);
        for (site, region) in (model.materials.len()..).zip(&model.regions) {
            if holds(region, photon.ray.origin) {
                self.own[batch + site * BATCHES] += u64::from(amount);
            }
        }
        if let Some(organ @ 1..) = model.organs().zip(voxel).map(|(organs, at)| organs.labels[at]) {
            let site = model.materials.len() + model.regions.len() + usize::from(organ) - 1;
            self.own[batch + site * BATCHES] += u64::from(amount);
        }
        if let (Dose::Voxel, Some(voxel)) = (model.scene.dose, voxel) {
            self.add_with_square(model.layout.dose() + 2 * voxel, amount);
        }
    }

    /// Adds a photon that has left all matter to the image of its class, if it is seen.
    #[inline(always)]
    fn detect(&mut self, photon: &mut Photon) {
        let (Model { scene, energies, tables, fittings, layout, .. }, screen) =
            (self.model, &self.pose.screen);
        let pixel = match photon.class {
            Class::Primary => photon.target,
            _ => self.hit(photon).map(|(_, pixel)| pixel),
        };
        let Some(pixel) = pixel else { return };
        let node = energies.node(photon.energy) as usize;
        let cosine = dot(screen.to_pixels.rows[2], photon.ray.direction);
        let mut draw = || self.draw(photon.number, &mut photon.events);
        if !fittings.grid.is_empty() && !passes_grid(fittings, screen, &photon.ray, node, draw()) {
            return;
        }
        let mut escaped = 0;
        if let Some(&thickness) = tables.absorber.get(node) {
            let depth = exponential(draw()[0]) * cosine;
            if depth >= thickness {
                return;
            }
            if !fittings.escapes.is_empty() {
                let left = fittings.escape(node as u32, depth / thickness, draw);
                escaped = left.map_or(0, |node| electronvolts(energies.energy(node)));
            }
        }
        if !layout.scatters {
            self.shared[layout.images() + pixel as usize].fetch_add(1, Relaxed);
            return;
        }
        let signal = match scene.detector.signal {
            Signal::Energy => electronvolts(photon.energy).saturating_sub(escaped),
            Signal::Counts => 1,
            Signal::Kerma => (tables.kerma[node] / cosine.max(Screen::LEAST_COSINE) + 0.5) as u32,
        };
        let place = photon.class as usize * layout.pixels + pixel as usize;
        self.add_with_square(layout.images() + 2 * place, signal);
    }

    #[inline(always)]
    fn add_with_square(&self, word: usize, value: u32) {
        self.shared[word].fetch_add(value.into(), Relaxed);
        self.shared[word + 1].fetch_add(scaled_square(value), Relaxed);
    }
}
