//! Writing a checkpoint of the same kind as another, as one stream of tensor data.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::output::{OutputFile, OutputFolder};
use crate::tensors::{Entry, safetensors};
use crate::{InFile, Result, ensure};
use serde::Serialize;

use super::{CONFIG_NAME, Checkpoint, Folder, Index, name_of, python_json};

/// Takes the data of the announced tensors in order, and moves from shard to shard by itself.
/// Nothing appears at the destination before [`commit`](Self::commit).
#[derive(Debug)]
pub struct CheckpointWriter {
    folder: Option<OutputFolder>,
    waiting: VecDeque<PlannedShard>,
    current: Option<OutputFile>,
    /// Bytes that the current shard still lacks.
    owed: usize,
}

#[derive(Debug)]
struct PlannedShard {
    path: PathBuf,
    header: Vec<u8>,
    data_bytes: usize,
}

impl CheckpointWriter {
    /// Starts a file or folder like `source`, whose shards will hold `layout`, one list for each.
    /// A folder also gets `config`, an index to match, and the companion files.
    pub fn create<C: Serialize>(
        path: &Path,
        source: &Checkpoint<C>,
        layout: &[Vec<Entry>],
        config: Option<&C>,
    ) -> Result<Self> {
        let mut names = HashSet::new();
        for entry in layout.iter().flatten() {
            ensure!(names.insert(&entry.name), "the output would hold {:?} twice", entry.name);
        }
        // A shard that held only scales has nothing left.
        let shards = || source.shards.iter().zip(layout).filter(|(_, entries)| !entries.is_empty());
        let files: Vec<_> =
            shards().map(|(shard, entries)| (name_of(&shard.path), entries)).collect();
        let folder =
            source.folder.as_ref().map(|folder| start_folder(path, folder, &files, config));
        let folder = folder.transpose()?;

        let waiting = shards().map(|(shard, entries)| {
            Ok(PlannedShard {
                path: folder
                    .as_ref()
                    .map_or(path.into(), |out| out.path().join(name_of(&shard.path))),
                header: safetensors::header(entries, &shard.annotations)?,
                data_bytes: entries.iter().map(Entry::bytes).sum(),
            })
        });
        let waiting = waiting.collect::<Result<_>>()?;
        let mut writer = Self { folder, waiting, current: None, owed: 0 };
        writer.advance()?;
        Ok(writer)
    }

    /// Appends data, which must not run past the end of a shard.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        ensure!(bytes.len() <= self.owed, "more tensor data than the header announces");
        self.owed -= bytes.len();
        self.current.as_mut().map_or(Ok(()), |file| file.write(bytes))?;
        self.advance()
    }

    /// Starts the next shard whenever the current one is full.
    fn advance(&mut self) -> Result<()> {
        while self.owed == 0
            && let Some(shard) = self.waiting.pop_front()
        {
            let mut file = OutputFile::create(&shard.path)?;
            file.reserve((shard.header.len() + shard.data_bytes) as u64)?;
            file.write(&shard.header)?;
            self.current.replace(file).map_or(Ok(()), OutputFile::commit)?;
            self.owed = shard.data_bytes;
        }
        Ok(())
    }

    /// Gives the finished checkpoint its name.
    pub fn commit(self) -> Result<()> {
        ensure!(self.owed == 0, "less tensor data than the header announces");
        self.current.map_or(Ok(()), OutputFile::commit)?;
        self.folder.map_or(Ok(()), OutputFolder::commit)
    }
}

/// Makes the folder with everything in it but the shards `files`.
fn start_folder<C: Serialize>(
    path: &Path,
    source: &Folder<C>,
    files: &[(String, &Vec<Entry>)],
    config: Option<&C>,
) -> Result<OutputFolder> {
    let copied = source.companions.iter().chain(source.index.iter().map(|(file, _)| file));
    let names: Vec<OsString> = (copied.filter_map(|file| file.file_name().map(OsString::from)))
        .chain(files.iter().map(|(name, _)| name.into()))
        .chain(config.map(|_| CONFIG_NAME.into()))
        .collect();
    let folder = OutputFolder::create(path, &names)?;
    let place = |file: &Path| folder.path().join(file.file_name().unwrap_or_default());

    for file in &source.companions {
        // Not `fs::copy`, which would carry over the read-only mode of a cached download.
        let mut from = File::open(file).in_file(file)?;
        File::create(place(file)).and_then(|mut to| io::copy(&mut from, &mut to)).in_file(path)?;
    }
    if let Some(config) = config {
        write_json(&folder.path().join(CONFIG_NAME), config)?;
    }
    if let Some((file, old)) = &source.index {
        let mut index = Index { metadata: old.metadata.clone(), weight_map: BTreeMap::new() };
        let mut total_size = 0;
        for (shard, entries) in files {
            index
                .weight_map
                .extend(entries.iter().map(|entry| (entry.name.clone(), shard.clone())));
            total_size += entries.iter().map(Entry::bytes).sum::<usize>();
        }
        index.metadata.insert("total_size".into(), total_size.into());
        write_json(&place(file), &index)?;
    }
    Ok(folder)
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    OutputFile::create(path)?
        .finish((python_json::from_strict(serde_json::to_string_pretty(value)?) + "\n").as_bytes())
}
