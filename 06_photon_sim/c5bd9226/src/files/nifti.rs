//! NIfTI-1 in one file, plain or gzipped.

use std::io::{self, Read};
use std::path::Path;

use common::input::open_by_name;
use common::tensors::{Dtype, to_f32};
use common::{InFile, Result, ensure, invalid};
use glam::{DMat3, DQuat, DVec3};

use crate::scene::Grid;

const HEADER_BYTES: usize = 348;
/// With the four bytes that say there is no extension.
const DATA_START: usize = 352;
const MAGIC: &[u8] = b"n+1\0";

// Where the fields are.
const DIM: usize = 40;
const DATATYPE: usize = 70;
const BITPIX: usize = 72;
const PIXDIM: usize = 76;
const VOX_OFFSET: usize = 108;
const SCL_SLOPE: usize = 112;
const SCL_INTER: usize = 116;
const XYZT_UNITS: usize = 123;
const QFORM_CODE: usize = 252;
const SFORM_CODE: usize = 254;
const QUATERN: usize = 256;
const QOFFSET: usize = 268;
const SROW: usize = 280;

const FLOAT32: i16 = 16;
const TYPES: [(i16, Dtype); 10] = [
    (2, Dtype::U8),
    (4, Dtype::I16),
    (8, Dtype::I32),
    (FLOAT32, Dtype::F32),
    (64, Dtype::F64),
    (256, Dtype::I8),
    (512, Dtype::U16),
    (768, Dtype::U32),
    (1024, Dtype::I64),
    (1280, Dtype::U64),
];

/// A volume of numbers in a scanner's space.
#[derive(Debug)]
pub struct Nifti {
    /// The voxels along each index; the first runs fastest.
    pub counts: [usize; 3],
    /// The rows of the map from indices to the centres of voxels, in mm.
    pub affine: [[f32; 4]; 3],
    /// The values, with the file's scaling applied.
    pub numbers: Vec<f32>,
}

struct Header {
    bytes: [u8; HEADER_BYTES],
    is_big_endian: bool,
}

impl Header {
    fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        std::array::from_fn(|i| self.bytes[at + if self.is_big_endian { N - 1 - i } else { i }])
    }

    fn short(&self, at: usize) -> i16 {
        i16::from_le_bytes(self.field(at))
    }

    fn float(&self, at: usize) -> f32 {
        f32::from_le_bytes(self.field(at))
    }

    fn vector(&self, at: usize) -> DVec3 {
        DVec3::from([0, 4, 8].map(|step| f64::from(self.float(at + step))))
    }

    fn counts(&self) -> Result<[usize; 3]> {
        let dimensions = 1..=self.short(DIM).clamp(0, 7) as usize;
        let shape: Vec<_> = dimensions.map(|axis| self.short(DIM + 2 * axis)).collect();
        let is_volume = shape.len() >= 3 && shape[3..].iter().all(|&count| count == 1);
        ensure!(is_volume, "expected one three-dimensional volume, but the shape is {shape:?}");
        let counts = [0, 1, 2].map(|axis| shape[axis].max(0) as usize);
        Grid::check_counts(counts).map(|()| counts)
    }

    /// By the sform, else the qform, else the spacing alone.
    fn affine(&self) -> [[f32; 4]; 3] {
        let to_mm = match self.bytes[XYZT_UNITS] & 7 {
            1 => 1e3,
            3 => 1e-3,
            _ => 1.0,
        };
        if self.short(SFORM_CODE) > 0 {
            let row = |row: usize| [0, 4, 8, 12].map(|at| to_mm * self.float(SROW + 16 * row + at));
            return [0, 1, 2].map(row);
        }
        let (mut matrix, mut offset) = (DMat3::from_diagonal(self.vector(PIXDIM + 4)), DVec3::ZERO);
        if self.short(QFORM_CODE) > 0 {
            let axis = self.vector(QUATERN);
            // In a half turn the square is 0 but for rounding, which its root would magnify.
            let square = Some(1.0 - axis.length_squared()).filter(|&square| square > 4e-7);
            let turn = DQuat::from_vec4(axis.extend(square.map_or(0.0, f64::sqrt)));
            matrix.z_axis *= if self.float(PIXDIM) < 0.0 { -1.0 } else { 1.0 };
            (matrix, offset) = (DMat3::from_quat(turn.normalize()) * matrix, self.vector(QOFFSET));
        }
        [0, 1, 2]
            .map(|row| matrix.row(row).extend(offset[row]).to_array().map(|v| to_mm * v as f32))
    }
}

/// What a file that starts with `bytes` is, and what to do with it, if it is another kind of volume.
fn other_format(bytes: &[u8]) -> Option<&'static str> {
    let formats: [((usize, &[u8]), _); 3] = [
        (
            super::dicom::MAGIC_AT,
            "one DICOM file; give its folder, or convert it to NIfTI with dcm2niix",
        ),
        ((0, b"ObjectType"), "a MetaImage; convert it to NIfTI, as SimpleITK's WriteImage does"),
        ((0, b"NRRD"), "NRRD; convert it to NIfTI, as SimpleITK's WriteImage does"),
    ];
    formats
        .iter()
        .find(|((at, magic), _)| bytes[*at..].starts_with(magic))
        .map(|(_, format)| *format)
}

impl Nifti {
    /// Reads a `.nii` or `.nii.gz` file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::decode(open_by_name(path)?).in_file(path)
    }

    fn decode(mut file: impl Read) -> Result<Self> {
        let mut bytes = [0; HEADER_BYTES];
        let header = file.read_exact(&mut bytes);
        if let Some(format) = other_format(&bytes) {
            return Err(invalid!("this is {format}"));
        }
        header.map_err(|error| invalid!("no NIfTI header: {error}"))?;
        ensure!(bytes.ends_with(MAGIC), "not NIfTI-1 in one file; NIfTI-2 and pairs are not read");
        let header = Header { bytes, is_big_endian: bytes[0] == 0 };
        let (counts, code) = (header.counts()?, header.short(DATATYPE));
        let &(_, dtype) = (TYPES.iter().find(|&&(known, _)| known == code))
            .ok_or_else(|| invalid!("the data type {code} is not a real number"))?;

        let gap = (header.float(VOX_OFFSET) as usize).max(DATA_START) - HEADER_BYTES;
        io::copy(&mut (&mut file).take(gap as u64), &mut io::sink())?;
        let (size, mut data) = (dtype.bitsize() / 8, Vec::new());
        let expected = counts.iter().product::<usize>() * size;
        // Asking for one byte more reaches the checksum at the end of a gzip stream.
        file.take(expected as u64 + 1).read_to_end(&mut data)?;
        ensure!(data.len() >= expected, "cut short: {} of {expected} bytes of voxels", data.len());
        data.truncate(expected);
        if header.is_big_endian {
            data.chunks_mut(size).for_each(<[u8]>::reverse);
        }
        let mut numbers = to_f32(dtype, &data)?;
        let (slope, intercept) = (header.float(SCL_SLOPE), header.float(SCL_INTER));
        if slope.is_normal() {
            numbers.iter_mut().for_each(|number| *number = *number * slope + intercept);
        }
        Ok(Self { counts, affine: header.affine(), numbers })
    }

    /// The start of a `.nii` file in which `f32` values follow.
    pub fn header(counts: [usize; 3], affine: [[f32; 4]; 3]) -> Vec<u8> {
        let mut bytes = vec![0; DATA_START];
        let mut put = |at: usize, field: &[u8]| bytes[at..][..field.len()].copy_from_slice(field);
        let [x, y, z] = counts.map(|count| count as i16);
        let spacing = |axis: usize| affine.iter().map(|row| row[axis].powi(2)).sum::<f32>().sqrt();
        put(0, &(HEADER_BYTES as i32).to_le_bytes());
        put(DIM, bytemuck::bytes_of(&[3, x, y, z, 1, 1, 1, 1]));
        put(DATATYPE, &FLOAT32.to_le_bytes());
        put(BITPIX, &32i16.to_le_bytes());
        put(PIXDIM, bytemuck::bytes_of(&[1.0, spacing(0), spacing(1), spacing(2)]));
        put(VOX_OFFSET, &(DATA_START as f32).to_le_bytes());
        put(SCL_SLOPE, &1f32.to_le_bytes());
        // Millimetres, in the scanner's space.
        put(XYZT_UNITS, &[2]);
        put(SFORM_CODE, &1i16.to_le_bytes());
        put(SROW, bytemuck::bytes_of(&affine));
        put(HEADER_BYTES - MAGIC.len(), MAGIC);
        bytes
    }
}
