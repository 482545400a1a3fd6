//! The kernels: that they compile, run on a caller's buffers, and reach past 2^32 bases.

use common::gpu::alloc;
use seq_align::engine::{Backend, Task};
use seq_align::gpu::{Kernel, Problem, Scorer, Variant, ceiling_source, index_source, vote_source};
use seq_align::samples::{Genome, Sequencer, Style};
use seq_align::{Index, Reads, Scoring, Settings};

use crate::support::{ARCHITECTURES, assert_compile_cleanly, assert_portable, gpu, gpu_backends};

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_variant() {
    let variants = [Kernel::Portable, Kernel::Tuned].into_iter().flat_map(Variant::all);
    let uneven = Variant::for_length(Kernel::Tuned, 150).with_uneven_gaps(true);
    let variants = variants.chain([uneven]);
    let sources = variants.flat_map(|variant| [variant.fill_source(), variant.walk_source()]);
    let sources = sources.chain([index_source(), vote_source(), ceiling_source()]);
    let all = sources.flat_map(|source| ARCHITECTURES.map(|arch| (source.clone(), arch)));
    assert_compile_cleanly(&all.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_scorer_works_on_the_caller_s_buffers() {
    let reference = Genome { length: 1000, contigs: 1, repeats: 0.0, seed: 0 }.generate().unwrap();
    let (start, mut reads) = (reference.contigs()[0].start, Reads::default());
    reads
        .push(&(start + 500..start + 600).map(|at| reference.letter(at)).collect::<Vec<_>>())
        .unwrap();
    // The last two ask for bases and a slot that do not exist.
    let windows = [
        (start..start + 1000, 1),
        (start..start + 560, 0),
        (1 << 40..(1 << 40) + 9, 2),
        (start..start + 9, 1 << 30),
    ];
    let tasks = windows.map(|(window, slot)| Task::new(reads.all()[0], false, window, slot));

    let stream = gpu().new_stream().unwrap();
    let [blocks, packed] =
        [reference.blocks(), reads.blocks()].map(|blocks| stream.clone_htod(blocks).unwrap());
    let tasks = stream.clone_htod(&tasks).unwrap();
    let problem = Problem {
        reference: blocks.as_view(),
        reads: packed.as_view(),
        tasks: tasks.as_view(),
        scoring: Scoring::AFFINE,
    };
    for kernel in [Kernel::Portable, Kernel::Tuned] {
        let mut bests = alloc(&stream, 3).unwrap();
        stream.memset_zeros(&mut bests).unwrap();
        Scorer::new(gpu(), Variant::for_length(kernel, 100))
            .unwrap()
            .launch(&stream, &problem, &mut bests.as_view_mut())
            .unwrap();
        let bests = stream.clone_dtoh(&bests).unwrap();
        stream.synchronize().unwrap();
        let found: Vec<_> = bests.iter().map(|best| (best.score(), best.column())).collect();
        assert_eq!(found, [(60, 559), (100, 599), (0, 0)]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_large_repeats_are_placed_as_on_the_cpu() {
    let reference =
        Genome { length: 20_000_000, contigs: 7, repeats: 0.6, seed: 2 }.generate().unwrap();
    let (settings, insert) = (Settings::affine(&reference), "450,45".parse().unwrap());
    let backends = [vec![Backend::default()], gpu_backends()].concat();
    let indexes: Vec<_> = backends
        .iter()
        .map(|&backend| Index::new(&reference, settings, backend).unwrap())
        .collect();
    let mut mappers: Vec<_> = indexes.iter().map(|index| index.mapper().unwrap()).collect();
    for (length, count) in [(40, 10_000), (150, 30_000), (700, 1000)] {
        let sequencer =
            Sequencer { length, is_paired: true, ..Sequencer::new(&reference, Style::Illumina) };
        let compare = |sample: seq_align::samples::Sample| {
            let reads = sample.reads()?;
            let all: Vec<_> = mappers
                .iter_mut()
                .map(|mapper| mapper.map(&reads, Some(&insert)).unwrap())
                .collect();
            all.iter().for_each(|mapped| assert_eq!(mapped.first_difference(all[0]), None));
            Ok(())
        };
        sequencer.run(count, compare).unwrap();
    }
}

#[test]
#[ignore = "needs a GPU with 48 GB"]
fn gpu_large_positions_pass_32_bits() {
    let reference =
        Genome { length: 10_000_000_000, contigs: 100, repeats: 0.0, seed: 3 }.generate().unwrap();
    let index = Index::new(
        &reference,
        Settings::affine(&reference),
        Backend { gpu: Some(gpu()), ..Backend::default() },
    )
    .unwrap();
    let mut mapper = index.mapper().unwrap();
    let check = |sample: seq_align::samples::Sample| {
        let reads = sample.reads()?;
        let mapped = mapper.map(&reads, None)?;
        assert_eq!(mapped.first_misscored(&reference, &reads, Scoring::AFFINE), None);
        for (outcome, origin) in mapped.outcomes.iter().zip(sample.origins) {
            let placement = outcome.placement.as_ref().unwrap();
            assert!(origin.unwrap().is_near(placement.contig, placement.start));
        }
        Ok(())
    };
    Sequencer::new(&reference, Style::Illumina).run(10_000, check).unwrap();
}

#[test]
#[ignore = "needs clang"]
fn clang_compiles_the_portable_kernels() {
    let sources = Variant::all(Kernel::Portable)
        .flat_map(|variant| [variant.fill_source(), variant.walk_source()]);
    assert_portable(sources.chain([index_source(), vote_source()]));
}

/// So that the sanitizers see the kernels that only `bench` uses.
#[test]
#[ignore = "needs a GPU"]
fn gpu_ceilings_are_measured() {
    let rates = [seq_align::gpu::ceiling_cells_per_ms(gpu()).unwrap()];
    assert!(rates.iter().all(|rate| rate.is_normal() && *rate > 0.0), "{rates:?}");
}
