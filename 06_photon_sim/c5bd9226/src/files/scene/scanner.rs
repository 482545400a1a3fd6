//! The bowtie, the grid and the `[scan]` of a scene, and the scale of its spectrum.

use common::table::{Column, Content, Reading, Schema, Table, Units};
use common::{Result, ensure, parse};

use super::{Reader, Section, Value};
use crate::files::limits::coordinate;
use crate::files::quantities;
use crate::physics::Material;
use crate::results::GRAY_PER_EV_G;
use crate::scene::{AntiScatterGrid, Bowtie, Rays, Scan, Scene};

const ANGLES: Units = Units(&[
    ("deg", 1.0),
    ("degrees", 1.0),
    ("°", 1.0),
    ("度", 1.0),
    ("rad", 180.0 / std::f64::consts::PI),
]);
const BOWTIE: Schema = Schema {
    name: "bowtie",
    prefix: "bowtie.",
    columns: &[
        Column::new("angle fanangle theta 角度 扇角", Content::Quantity(ANGLES)),
        Column::new(
            "thickness path 厚度",
            Content::Quantity(Units(&[("cm", 1.0), ("mm", 0.1), ("m", 100.0)])),
        ),
    ],
    is_strict: false,
    wording: |_| None,
};
const VIEW: &str = "view projection index 视角 序号";
const MAS: Column = Column::new("mas exposure 毫安秒", Content::Amount);
const MAS_ALONE: Schema =
    Schema { name: "mas", prefix: "scan.", columns: &[MAS], is_strict: false, wording: |_| None };
const MAS_BY_VIEW: Schema =
    Schema { columns: &[Column::new(VIEW, Content::Amount), MAS], ..MAS_ALONE };

fn positive(value: Value) -> Result<f64> {
    value.number(|number| {
        ensure!(number > 0.0, "expected a number above 0, not {number}");
        Ok(number)
    })
}

impl Reader<'_> {
    /// Adds what the `source` and the `panel` say of a real scanner.
    pub(super) fn add_fittings(
        &self,
        source: &Section,
        panel: &Section,
        scene: &mut Scene,
        reading: &mut Reading,
    ) -> Result<()> {
        if scene.source.rays != Rays::Point {
            source.forbid(
                &["focal_spot", "bowtie", "fluence", "air_kerma"],
                "it needs a point source",
            )?;
        }
        scene.scanner.focal_spot =
            source.optional("focal_spot", |size| size.each(Value::length).map(Into::into))?;
        scene.scanner.bowtie = source.optional("bowtie", |value| self.bowtie(value, reading))?;
        scene.scanner.grid = panel.optional("grid", |value| self.grid(value))?;

        let emission = &mut scene.source.emission;
        if let Some(kerma) = source.optional("air_kerma", positive)? {
            source.forbid(&["fluence"], "give it or `air_kerma`, not both")?;
            emission.spectrum = emission.spectrum.clone().with_fluence(1.0);
            let central =
                scene.scanner.bowtie.iter().try_fold(emission.filtered()?, |flat, bowtie| {
                    flat.filtered(&bowtie.material, bowtie.thickness(0.0))
                })?;
            let milligray =
                1e3 * GRAY_PER_EV_G * central.air_kerma() * central.fluence().unwrap_or(1.0);
            emission.spectrum = emission.spectrum.clone().with_fluence(kerma / milligray);
        } else if let Some(fluence) = source.optional("fluence", positive)? {
            emission.spectrum = emission.spectrum.clone().with_fluence(fluence);
        }
        Ok(())
    }

    fn bowtie(&self, value: Value, reading: &mut Reading) -> Result<Bowtie> {
        let section = value.section(&["material", "file"])?;
        let material = self.material(section.required("material")?)?;
        let path = self.file(section.required("file")?)?;
        let text = quantities::text(&path, reading)?;
        reading.in_file(&path, |reading| {
            let rows = Table::open(&text, &BOWTIE, reading)?.rows(|row| {
                let (angle, thickness) = (row.number(0)?, row.number(1)?);
                ensure!(angle.abs() <= 90.0, "a fan angle is within 90 degrees");
                ensure!(thickness >= 0.0, "the thickness is negative");
                Ok((angle, thickness))
            })?;
            ensure!(
                rows.len() > 1 && rows.is_sorted_by(|a, b| a.0 < b.0),
                "expected two or more rising angles"
            );
            let (angles, thicknesses) = rows.into_iter().unzip();
            Ok(Bowtie { material, angles, thicknesses })
        })
    }

    fn grid(&self, value: Value) -> Result<AntiScatterGrid> {
        let section = value.section(&[
            "ratio",
            "strips_per_cm",
            "strip_thickness",
            "material",
            "interspace",
        ])?;
        let material =
            |key, usual| section.or(key, Material::named(usual)?, |name| self.material(name));
        let thickness = section.required("strip_thickness")?;
        let grid = AntiScatterGrid {
            ratio: positive(section.required("ratio")?)?,
            strips_per_cm: positive(section.required("strips_per_cm")?)?,
            strip_thickness: thickness.length()?,
            strips: material("material", "lead")?,
            interspace: material("interspace", "vacuum")?,
        };
        if grid.strip_share() >= 1.0 {
            return thickness.refuse("so many strips of this many cm leave no gap");
        }
        value.blame(coordinate(grid.height()).and(coordinate(grid.strips_per_cm))).map(|_| grid)
    }

    /// Adds the scan, whose start becomes the angle of the view.
    pub(super) fn add_scan(
        &self,
        value: Value,
        scene: &mut Scene,
        reading: &mut Reading,
    ) -> Result<()> {
        let section = value.section(&["views", "turns", "feed", "start", "start_angle", "mas"])?;
        let count = section.required("views")?;
        let views: usize = count.numeral(parse::positive_count)?;
        if views > Scan::MAX_VIEWS {
            return count.refuse(format_args!("there may be at most {}", Scan::MAX_VIEWS));
        }
        let (turns, feed) =
            (section.or("turns", 1.0, positive)?, section.or("feed", 0.0, Value::coordinate)?);
        value.blame(coordinate(turns * feed))?;
        if let Some(start) = section.get("start").or(section.get("start_angle")) {
            scene.view.degrees = start.number(Ok)?;
        }
        let mas = section.optional("mas", |mas| {
            if scene.source.rays != Rays::Point
                || scene.source.emission.spectrum.fluence().is_none()
            {
                return mas.refuse("it needs a point source with `kvp`, `fluence` or `air_kerma`");
            }
            match mas.text() {
                Ok(_) => self.mas_table(mas, views, reading),
                Err(_) => Ok(vec![positive(mas)?; views]),
            }
        })?;
        if scene.scanner.bowtie.is_some()
            && scene.detector.axes().x_axis.dot(scene.view.axis).abs() > 0.5
        {
            return value.refuse(
                "the bowtie's fan runs along the axis; give the detector the axis as `up`",
            );
        }
        scene.scanner.scan = Some(Scan { views, turns, feed, mas });
        Ok(())
    }

    /// A column of mAs, with or without the views' numbers.
    fn mas_table(&self, file: Value, views: usize, reading: &mut Reading) -> Result<Vec<f64>> {
        let path = self.file(file)?;
        let text = quantities::text(&path, reading)?;
        let mut lines = common::input::data_lines(&text).map(|(_, line)| line).peekable();
        let names_views = |line: &&str| VIEW.split(' ').any(|name| name.eq_ignore_ascii_case(line));
        let is_numbered = lines.peek().is_some_and(names_views)
            || lines.last().is_none_or(|line| line.parse::<f64>().is_err());
        reading.in_file(&path, |reading| {
            let table =
                Table::open(&text, if is_numbered { &MAS_BY_VIEW } else { &MAS_ALONE }, reading)?;
            let rows = table.rows(|row| {
                let mas = row.number(is_numbered.into())?;
                ensure!(mas >= 0.0, "the mAs are negative");
                Ok((row.number(0)?, mas, row.line))
            })?;
            ensure!(rows.len() == views, "{views} views need as many rows, not {}", rows.len());
            for pair in rows.windows(2).filter(|_| is_numbered) {
                ensure!(
                    pair[1].0 == pair[0].0 + 1.0,
                    "line {}: the views must count up by 1",
                    pair[1].2
                );
            }
            Ok(rows.into_iter().map(|(_, mas, _)| mas).collect())
        })
    }
}
