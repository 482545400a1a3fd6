//! `run` on a folder: every image in it, through one GPU context.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use common::cli::value_name;
use common::input::file_len;
use common::output::OutputFolder;
use common::timing::ComputeTime;
use common::{InFile, Result, ensure, invalid, pipeline, report};

use super::Job;
use super::flags::Request;
use super::run::Args;
use super::subject::Subject;
use crate::engine::{Backend, Engine};
use crate::files::FileKind;

/// One image to filter.
struct Task {
    input: PathBuf,
    guide: Option<PathBuf>,
    bytes: u64,
    name: OsString,
    format: FileKind,
}

/// Filters the images of `args.input` into a folder that appears whole or not at all.
pub fn filter_all(args: &Args, request: &Request, begin: impl Fn() -> Result<Job>) -> Result<()> {
    let mut tasks = list(&args.input, args.format).in_file(&args.input)?;
    if let Some(guides) = &args.guide {
        add_guides(&mut tasks, guides).in_file(guides)?;
    }
    let mut job = begin()?;
    let (pixels, time) = job.or_on_cpu(|backend| filter_each(args, request, &tasks, backend))?;
    job.log.set("images", tasks.len());
    job.log.set("pixels", pixels);
    request.log(&mut job.log);
    job.log_total_time();
    job.log_compute_time(time);
    job.finish(|_| ())
}

/// Writes the folder, and gives the number of pixels and the time spent on them.
fn filter_each(
    args: &Args,
    request: &Request,
    tasks: &[Task],
    backend: Backend,
) -> Result<(usize, ComputeTime)> {
    let names: Vec<_> = tasks.iter().map(|task| &task.name).collect();
    let folder = OutputFolder::create(&args.output, &names)?;
    // Decoding and encoding take most of the time. Each worker holds one image, which bounds memory.
    let workers = tasks.len().min(rayon::current_num_threads());
    let engines = (0..workers).map(|_| Engine::new(backend));
    let mut engines = engines.collect::<Result<Vec<_>>>()?;

    let progress = report::progress(tasks.iter().map(|task| task.bytes as usize).sum());
    let filter = |engine: &mut Engine, task: &Task| -> Result<usize> {
        let subject =
            Subject::read(&task.input, task.guide.as_deref(), request, (&task.input, task.format))?;
        let image = subject.document.image();
        let filtered = subject
            .document
            .with_image(engine.follow(&subject.recipe, image, subject.guide())?.image);
        let mut output = folder.file(&task.name)?;
        task.format.write(&filtered, args.quality, &mut output)?;
        progress.inc(task.bytes);
        output.commit().map(|()| image.layout().pixels())
    };
    let mut pixels = 0;
    let work = |engine: &mut Engine, task: &Task| filter(engine, task).in_file(&task.input);
    pipeline::overlap(&mut engines, tasks, work, |done| {
        pixels += done;
        Ok(())
    })?;
    drop(progress);
    let time = engines.into_iter().map(|engine| engine.time()).sum();
    folder.commit().map(|()| (pixels, time))
}

/// Gives each task the image `guides`, or that of its own name, but for the extension, in that folder.
fn add_guides(tasks: &mut [Task], guides: &Path) -> Result<()> {
    if !guides.is_dir() {
        tasks.iter_mut().for_each(|task| task.guide = Some(guides.into()));
        return Ok(());
    }
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_owned();
    let mut by_stem = BTreeMap::<_, Vec<_>>::new();
    for guide in list(guides, None)? {
        by_stem.entry(stem(&guide.input)).or_default().push(guide.input);
    }
    for task in tasks {
        let found = by_stem.get(&stem(&task.input)).map_or(&[][..], Vec::as_slice);
        ensure!(
            found.len() == 1,
            "{} images are called {:?}, which needs one guide",
            found.len(),
            stem(&task.input)
        );
        task.guide = Some(found[0].clone());
    }
    Ok(())
}

/// The images in `folder`, by their extensions. Hidden files are passed over; anything else is named.
fn list(folder: &Path, format: Option<FileKind>) -> Result<Vec<Task>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    let mut tasks = BTreeMap::new();
    for input in paths {
        let mut name = PathBuf::from(input.file_name().unwrap_or_default());
        if name.as_os_str().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        let Some(own_format) = FileKind::named_by(&input).filter(|_| !input.is_dir()) else {
            report::note(format_args!("skipping {name:?}: not an image by its name"));
            continue;
        };
        let format = format.unwrap_or(own_format);
        if format != own_format {
            name.set_extension(value_name(&format));
        }
        let task = Task {
            bytes: file_len(&input)?,
            input,
            guide: None,
            name: name.clone().into(),
            format,
        };
        if tasks.insert(name.clone(), task).is_some() {
            return Err(invalid!("two images would both be written as {name:?}"));
        }
    }
    ensure!(!tasks.is_empty(), "the folder has no {} file", FileKind::ENDINGS);
    Ok(tasks.into_values().collect())
}
