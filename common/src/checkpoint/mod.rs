//! Finding the tensors of a checkpoint: one safetensors file, or a Hugging Face model folder.

mod python_json;
mod writer;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::input::read_text;
use crate::tensors::Stored;
use crate::tensors::safetensors::Shard;
use crate::{InFile, Result, ensure, invalid};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use writer::CheckpointWriter;

/// The name of a model's configuration.
pub const CONFIG_NAME: &str = "config.json";
const MAX_JSON_BYTES: u64 = 100_000_000;
/// How the files of an adapter start. Beside a model, they are companions.
pub const ADAPTER_PREFIX: &str = "adapter_";
const INDEX_SUFFIX: &str = ".safetensors.index.json";
/// Endings of files that hold the same weights in another form, and would be stale in the output.
const OTHER_WEIGHTS: [&str; 12] = [
    ".safetensors",
    ".index.json",
    ".bin",
    ".pt",
    ".pth",
    ".ckpt",
    ".h5",
    ".msgpack",
    ".onnx",
    ".gguf",
    ".ot",
    ".tflite",
];

/// A checkpoint whose headers have been read and agree with each other. `C` is its configuration.
#[derive(Debug)]
pub struct Checkpoint<C> {
    /// The file or folder.
    pub path: PathBuf,
    /// Its safetensors files.
    pub shards: Vec<Shard>,
    /// The rest of the folder, if it is one.
    pub folder: Option<Folder<C>>,
}

/// What a model folder holds beside its tensors.
#[derive(Debug)]
pub struct Folder<C> {
    /// `config.json`.
    pub config: Option<C>,
    /// The path and content of the index of a sharded model.
    pub index: Option<(PathBuf, Index)>,
    /// Files to carry over unchanged, such as the tokenizer.
    pub companions: Vec<PathBuf>,
    /// Subfolders, and weights in other formats.
    pub left_out: Vec<PathBuf>,
}

/// `model.safetensors.index.json`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Index {
    /// `total_size`, and whatever else the writer recorded.
    #[serde(default)]
    pub metadata: Map<String, Value>,
    /// The file of each tensor.
    pub weight_map: BTreeMap<String, String>,
}

impl<C: DeserializeOwned> Checkpoint<C> {
    /// Whether `path` is a folder or has the name of a safetensors file.
    pub fn is_at(path: &Path) -> bool {
        path.is_dir() || has_safetensors_name(path)
    }

    /// Reads the headers, the index and the configuration.
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Self::open_folder(path).in_file(path);
        }
        Ok(Self { path: path.to_owned(), shards: vec![Shard::open(path)?], folder: None })
    }

    fn open_folder(path: &Path) -> Result<Self> {
        let mut files = BTreeSet::new();
        for entry in fs::read_dir(path)? {
            files.insert(entry?.path());
        }
        files.retain(|file| !name_of(file).starts_with('.'));

        let config = files.take(&path.join(CONFIG_NAME)).map(|file| read_json(&file));
        let config = config.transpose()?;
        let (shards, index) = if let Some(file) = take_main(&mut files, INDEX_SUFFIX)? {
            let index: Index = read_json(&file)?;
            let shards = open_indexed(path, &index).in_file(&file)?;
            files.retain(|other| shards.iter().all(|shard| shard.path != *other));
            (shards, Some((file, index)))
        } else {
            let file = take_main(&mut files, ".safetensors")?;
            let file = file.ok_or_else(|| invalid!("the folder has no .safetensors file"))?;
            (vec![Shard::open(&file)?], None)
        };
        let (companions, left_out) = files.into_iter().partition(|file| {
            let name = name_of(file);
            let is_stale = OTHER_WEIGHTS.iter().any(|ending| name.ends_with(ending));
            file.is_file() && (!is_stale || name.starts_with(ADAPTER_PREFIX))
        });
        let folder = Some(Folder { config, index, companions, left_out });
        Ok(Self { path: path.to_owned(), shards, folder })
    }

    /// The model's configuration, which only a folder has.
    pub fn config(&self) -> Option<&C> {
        self.folder.as_ref()?.config.as_ref()
    }

    /// Every tensor, shard by shard.
    pub fn tensors(&self) -> impl Iterator<Item = &Stored> {
        self.shards.iter().flat_map(|shard| &shard.tensors)
    }

    /// Every tensor by its name.
    pub fn by_name(&self) -> HashMap<&str, &Stored> {
        self.tensors().map(|tensor| (tensor.entry.name.as_str(), tensor)).collect()
    }
}

/// Whether `path` ends in `.safetensors`.
pub fn has_safetensors_name(path: &Path) -> bool {
    crate::input::has_extension(path, "safetensors")
}

/// The last component of `path`.
pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&python_json::to_strict(&read_text(path, MAX_JSON_BYTES)?)).in_file(path)
}

/// Takes out the file with that ending: the only one, or else the one named `model`.
fn take_main(files: &mut BTreeSet<PathBuf>, ending: &str) -> Result<Option<PathBuf>> {
    let candidates: Vec<_> = files.iter().filter(|file| name_of(file).ends_with(ending)).collect();
    let model = candidates.iter().find(|file| name_of(file) == format!("model{ending}"));
    ensure!(
        model.is_some() || candidates.len() <= 1,
        "the folder has {} {ending} files, and neither model.safetensors nor model{INDEX_SUFFIX}",
        candidates.len()
    );
    let chosen = model.or(candidates.first()).map(|&file| file.clone());
    Ok(chosen.and_then(|file| files.take(&file)))
}

/// Opens the shards that `index` names, and checks that it lists exactly their tensors.
fn open_indexed(folder: &Path, index: &Index) -> Result<Vec<Shard>> {
    let mut unseen = index.weight_map.clone();
    let mut shards = Vec::new();
    for file in index.weight_map.values().collect::<BTreeSet<_>>() {
        let is_plain_name = Path::new(file).file_name() == Some(OsStr::new(file));
        ensure!(is_plain_name, "{file:?} is not a file in the model's folder");
        let shard = Shard::open(&folder.join(file))?;
        for Stored { entry, .. } in &shard.tensors {
            let listed = unseen.remove(&entry.name).is_some_and(|listed| listed == *file);
            ensure!(listed, "{file} holds {:?}, which the index does not place there", entry.name);
        }
        shards.push(shard);
    }
    match unseen.first_key_value() {
        Some((name, file)) => Err(invalid!("the index places {name:?} in {file}, which lacks it")),
        None => Ok(shards),
    }
}
