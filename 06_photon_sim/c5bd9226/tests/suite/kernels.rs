//! The kernels against the CPU path, and what only a GPU has the time for.

use common::gpu::{Arch, Transfer, alloc};
use photon_sim::engine::{self, Backend};
use photon_sim::gpu::{DeviceModel, Kernel, Traits, Transport, Variant, trace_source};
use photon_sim::scene::{Dose, Signal};
use photon_sim::tally::{Class, Total};
use photon_sim::{Model, Scene, samples};

use crate::fixtures::{imaged, run, varied_scenes};
use crate::support::{self, ARCHITECTURES, assert_contains, gpu, gpu_backends, message};

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_kernel_cleanly() {
    let mut variants = Vec::new();
    // Each scene takes the next architecture in turn, and always the H100's.
    for ((_, scene), older) in varied_scenes().iter().zip(ARCHITECTURES[..4].iter().cycle()) {
        let traits = Traits::of(&Model::new(scene).unwrap());
        for arch in [*older, ARCHITECTURES[4]] {
            let source = |kernel| Variant::new(&traits, kernel, arch.max_shared_bytes()).source;
            let sources = [source(Kernel::Portable), source(Kernel::Tuned), trace_source(&traits)];
            variants.extend(sources.map(|source| (source, arch)));
        }
    }
    support::assert_compile_cleanly(&variants);
}

/// Those with a volume, as one view and as a scan.
fn models_with_volumes() -> impl Iterator<Item = (&'static str, Model)> {
    let scan = crate::fixtures::scene("scan = { views = 37, turns = 1.5, feed = 2 }\nsource = { position = [0, 0, -50], kvp = 100 }\ndetector = { centre = [0, 0, 20], size = 24, pixels = 16 }").scanner.scan;
    varied_scenes().into_iter().flat_map(move |(name, mut scene)| {
        scene.photons = 60_001;
        let one_view = Model::new(&scene).unwrap();
        scene.scanner.scan = scan.clone();
        let has_volume = one_view.volume().is_some();
        has_volume
            .then(|| [(name, one_view), (name, Model::of_scan(&scene).unwrap())])
            .into_iter()
            .flatten()
    })
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_scans_and_large_volumes_cleanly() {
    let variants = models_with_volumes().zip(ARCHITECTURES.into_iter().cycle()).flat_map(
        |((_, model), arch)| {
            let traits = Traits::of(&model).with_large_volume(true);
            [arch, Arch(90)].map(|arch| {
                (Variant::new(&traits, Kernel::Tuned, arch.max_shared_bytes()).source, arch)
            })
        },
    );
    support::assert_compile_cleanly(&variants.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_volume_that_outgrows_the_cache_gives_the_same_tallies() {
    let mut transfer = Transfer::new(gpu()).unwrap();
    let stream = transfer.stream().clone();
    for (name, model) in models_with_volumes().filter(|(name, _)| *name != "labels") {
        let expected = engine::simulate_all(&model, Backend::default()).unwrap();
        let on_card = DeviceModel::for_cache(&mut transfer, &model, 0).unwrap();
        for backend in gpu_backends() {
            let transport = Transport::new(gpu(), &on_card, backend.kernel).unwrap();
            let mut tallies = stream.alloc_zeros(model.layout().words()).unwrap();
            for photons in [0..3, 3..60_001] {
                transport.launch(&stream, photons, &mut tallies).unwrap();
            }
            assert!(
                transfer.download(&tallies).unwrap() == expected.words,
                "{name}, {}",
                backend.name()
            );
        }
    }
}

fn assert_kernels_match(ranges: &[std::ops::Range<u64>]) {
    for (name, scene) in varied_scenes() {
        let model = Model::new(&Scene { seed: 0x1234_5678_9abc, ..scene }).unwrap();
        for photons in ranges {
            let tallies = |backend| engine::simulate(&model, photons.clone(), backend, |_| ());
            let (expected, _) = tallies(Backend { verify: true, ..Backend::default() }).unwrap();
            for backend in gpu_backends() {
                let (actual, _) = tallies(backend).unwrap();
                assert!(actual == expected, "{name}, {}, {photons:?}", backend.name());
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_tallies_equal_the_cpu_path_s() {
    assert_kernels_match(&[7..8, 0..33, 5..20_001, (1 << 32) - 1001..(1 << 32) + 1002]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_large_tallies_equal_the_cpu_path_s() {
    assert_kernels_match(&[3..10_000_001, 1 << 40..(1 << 40) + 10_000_000]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_traces_what_the_cpu_path_does() {
    for (name, scene) in varied_scenes() {
        let backend = Backend { gpu: Some(gpu()), verify: true, ..Backend::default() };
        let traced = engine::trace(&Model::new(&scene).unwrap(), 3, backend);
        let (image, _) = traced.unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(image.iter().any(|&value| value > 0.0), "{name}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_large_five_billion_photons_reach_one_pixel() {
    const PHOTONS: u64 = 5_000_000_003;
    let mut open = imaged("", "");
    open.detector.pixels = [1, 1];
    let mut course = Scene { parts: Vec::new(), ..samples::course() };
    course.detector.pixels = [1, 1];
    let tuned = Backend { gpu: Some(gpu()), ..Backend::default() };
    let tallies = run(&Scene { dose: Dose::None, ..open }, PHOTONS, tuned).tallies;
    assert_eq!(tallies.total(Total::Photons), PHOTONS);
    assert_eq!(tallies.image(Class::Primary)[0][0], 60_000 * PHOTONS);
    assert_eq!(run(&course, PHOTONS, tuned).tallies.counts(), [PHOTONS]);
}

/// Their code is the same, but their tables take different amounts of shared memory.
#[test]
#[ignore = "needs a GPU"]
fn gpu_two_models_can_be_ready_at_once() {
    let mut transfer = Transfer::new(gpu()).unwrap();
    let stream = transfer.stream().clone();
    let models = ["physics.cutoff = 1", "physics.cutoff = 50"]
        .map(|top| Model::new(&imaged(top, "[head]")).unwrap());
    let on_card = models.each_ref().map(|model| DeviceModel::new(&mut transfer, model).unwrap());
    let transports =
        on_card.each_ref().map(|model| Transport::new(gpu(), model, Kernel::Tuned).unwrap());
    let mut tallies = stream.alloc_zeros(models[0].layout().words()).unwrap();
    transports.iter().for_each(|transport| transport.launch(&stream, 0..50, &mut tallies).unwrap());
    assert_eq!(transfer.download(&tallies).unwrap()[Total::Photons as usize], 100);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_launches_add_up_on_the_caller_s_stream() {
    let mut scene = imaged("photons = 5000", "[head]");
    scene.detector.signal = Signal::Counts;
    let model = Model::new(&scene).unwrap();
    let mut transfer = Transfer::new(gpu()).unwrap();
    let stream = transfer.stream().clone();
    let on_card = DeviceModel::new(&mut transfer, &model).unwrap();
    let transport = Transport::new(gpu(), &on_card, Kernel::Tuned).unwrap();
    let mut tallies = stream.alloc_zeros(model.layout().words()).unwrap();
    for photons in [1234..5000, 0..1234, 9..9] {
        transport.launch(&stream, photons, &mut tallies).unwrap();
    }
    let expected = engine::simulate_all(&model, Backend::default()).unwrap();
    assert!(transfer.download(&tallies).unwrap() == expected.words);

    let too_short = transport.launch(&stream, 0..1, &mut alloc(&stream, 8).unwrap());
    assert_contains(&message(too_short), "another model's");
}

#[test]
#[ignore = "needs clang"]
fn clang_compiles_the_portable_kernels() {
    support::assert_portable(varied_scenes().iter().flat_map(|(_, scene)| {
        let traits = Traits::of(&Model::new(scene).unwrap());
        [Variant::new(&traits, Kernel::Portable, 48 << 10).source, trace_source(&traits)]
    }));
}
