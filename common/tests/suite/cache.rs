use std::{fs, thread};

use common::gpu::cache::Cache;
use common::gpu::{Arch, KernelFile, KernelSource, Target};

use crate::support::Scratch;

const FILE: KernelFile = KernelFile { name: "k.cu", text: "one" };
const TARGET: Target = Target::Cubin(Arch(90));

fn get(cache: &Cache, built: &[u8]) -> Vec<u8> {
    cache.get_or_build(&KernelSource::new(FILE), TARGET, (13, 0), || Ok(built.to_vec())).unwrap()
}

#[test]
fn everything_that_shapes_the_code_is_in_the_key() {
    let scratch = Scratch::new();
    let cache = Cache::in_folder(&scratch.path("cache"));
    let plain = || KernelSource::new(FILE);
    let variants = [
        (plain(), TARGET, (13, 0)),
        (plain(), TARGET, (13, 1)),
        (plain(), Target::Ptx(Arch(90)), (13, 0)),
        (plain().define("N", 1), TARGET, (13, 0)),
        (plain().header(KernelFile { name: "h", text: "a" }), TARGET, (13, 0)),
        (plain().header(KernelFile { name: "h", text: "b" }), TARGET, (13, 0)),
        (KernelSource::new(KernelFile { text: "two", ..FILE }), TARGET, (13, 0)),
    ];
    for round in [0, 100] {
        for (index, (source, target, version)) in (0u8..).zip(&variants) {
            let image = cache.get_or_build(source, *target, *version, || Ok(vec![index + round]));
            assert_eq!(image.unwrap(), [index]);
        }
    }
}

#[test]
fn a_damaged_entry_is_rebuilt() {
    let scratch = Scratch::new();
    let cache = Cache::in_folder(&scratch.path(""));
    get(&cache, b"first");
    let entry = scratch.names().remove(0);
    let intact = scratch.read(&entry);
    let flipped = [&intact[..intact.len() - 1], b"x"].concat();
    for damaged in [&intact[..0], &intact[..10], &intact[..34], &flipped] {
        scratch.write(&entry, damaged);
        assert_eq!(get(&cache, b"second"), b"second");
        assert_eq!(get(&cache, b"third"), b"second");
    }
}

#[test]
fn concurrent_runs_see_whole_entries() {
    let scratch = Scratch::new();
    let cache = Cache::in_folder(&scratch.path("cache"));
    let image = vec![7; 1 << 20];
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..5).for_each(|_| assert!(get(&cache, &image) == image)));
        }
    });
    assert_eq!(fs::read_dir(scratch.path("cache")).unwrap().count(), 1);
}

#[test]
fn an_unusable_folder_only_costs_a_build() {
    let scratch = Scratch::new();
    assert_eq!(get(&Cache::in_folder(&scratch.write("a file", "")), b"built"), b"built");
}
