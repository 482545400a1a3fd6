use std::fs;
use std::path::Path;

use approx::assert_relative_eq;
use common::baseline::Difference;
use common::float::{bf16, f16};
use common::random;
use nf4_dequant::engine::Backend;
use nf4_dequant::{Format, QuantType, cpu};
use safetensors::Dtype;
use serde_json::{Value, json};

use crate::fixtures::{
    TINY_LLAMA, Tensor, Tensors, VARIANTS, assert_same_tensors, load, serialize, succeed,
};
use crate::support::{Scratch, assert_contains, names_in};

/// Decodes a file or folder. Its weights must equal those in `expected`, and its other tensors
/// must come through unchanged.
pub fn check_decoding(backend: Backend, quantized: &Path, expected: &Path) -> Scratch {
    let scratch = Scratch::new();
    let ending = if quantized.is_dir() { "" } else { ".safetensors" };
    scratch.copy(quantized, &format!("in{ending}"));
    succeed(&scratch, backend, &format!("run in{ending} -o out"));
    let (mut all, decoded) = (load(quantized), load(expected));
    all.retain(|key, _| !key.contains(".weight."));
    all.extend(decoded);
    assert_same_tensors(&load(scratch.path("out")), &all);
    scratch
}

fn every_variant_decodes_as_in_bitsandbytes(backend: Backend) {
    check_decoding(backend, VARIANTS.as_ref(), "tests/data/variants.expected.safetensors".as_ref());
}

fn a_sharded_folder_becomes_a_dense_one(backend: Backend) {
    let expected = Path::new("tests/data/tiny_llama.expected.safetensors");
    let scratch = check_decoding(backend, TINY_LLAMA.as_ref(), expected);
    assert_eq!(names_in(&scratch.path("out")), names_in(&scratch.path("in")));
    assert_eq!(
        scratch.read("out/generation_config.json"),
        scratch.read("in/generation_config.json")
    );

    let mut config = scratch.json("in/config.json");
    config.as_object_mut().unwrap().remove("quantization_config").unwrap();
    assert_eq!(scratch.json("out/config.json"), config);

    let (index, tensors) =
        (scratch.json("out/model.safetensors.index.json"), load(scratch.path("out")));
    let total_size: usize = tensors.values().map(|tensor| tensor.data.len()).sum();
    assert_eq!(index["metadata"], json!({"total_parameters": 37056, "total_size": total_size}));
    assert_eq!(index["weight_map"].as_object().unwrap().len(), tensors.len());
    for name in tensors.keys() {
        let shard = index["weight_map"][name].as_str().unwrap();
        assert!(load(scratch.path("out").join(shard)).contains_key(name));
    }
}

fn large_tensors_stream_in_several_jobs(backend: Backend) {
    let shape = [4099, 4097];
    let weights = random::normal::<f16>(shape[0] * shape[1], 0).unwrap();
    let dense = Tensor::new(Dtype::F16, &shape, &weights);
    let mut tensors = Tensors::from([("big".into(), dense.clone()), ("embed".into(), dense)]);
    let scratch = Scratch::new();
    scratch.write("dense.safetensors", serialize(&tensors));
    let fp4 = Format::new(QuantType::Fp4, 4096, false).unwrap();
    for (flags, format) in
        [("", Format::QLORA), ("--quant-type fp4 --blocksize 4096 --no-nested", fp4)]
    {
        let quantize =
            format!("quantize dense.safetensors -o q.safetensors --log log.json {flags}");
        succeed(&scratch, backend, &quantize);
        succeed(&scratch, backend, "run q.safetensors -o out.safetensors");

        let mut expected = weights.clone();
        cpu::dequantize(&cpu::quantize(&weights, format).unwrap(), 0, &mut expected).unwrap();
        tensors.insert("big".into(), Tensor::new(Dtype::F16, &shape, &expected));
        assert_same_tensors(&load(scratch.path("out.safetensors")), &tensors);
        let reported = scratch.json("log.json")["relative_error.big"].as_f64().unwrap();
        let error = Difference::between(&expected, &weights).relative_norm();
        assert_relative_eq!(reported, error, max_relative = 1e-4);
    }
}

fn quantize_lays_a_model_out_as_transformers_does(backend: Backend) {
    let scratch = Scratch::new();
    scratch.copy(TINY_LLAMA, "theirs");
    succeed(&scratch, backend, "run theirs -o dense --verify");
    let stderr = succeed(&scratch, backend, "quantize dense -o ours --verify");
    assert_contains(&stderr, "model.layers.0.mlp.down_proj.weight");

    let (ours, theirs) = (load(scratch.path("ours")), load(scratch.path("theirs")));
    assert!(ours.keys().eq(theirs.keys()));
    for ((name, our), their) in ours.iter().zip(theirs.values()) {
        if name.contains("quant_state") {
            let [mut our, their] =
                [our, their].map(|t| serde_json::from_slice::<Value>(&t.data).unwrap());
            our["nested_offset"] = their["nested_offset"].clone();
            assert_eq!(our, their);
        } else {
            // Quantising decoded weights finds the same codes, but scales that were rounded.
            assert_eq!((our.dtype, &our.shape), (their.dtype, &their.shape), "{name}");
            assert!(name.ends_with("absmax") || our.data == their.data, "{name}");
        }
    }
    let settings =
        |model| scratch.json(&format!("{model}/config.json"))["quantization_config"].take();
    for (key, value) in settings("ours").as_object().unwrap() {
        if key == "llm_int8_skip_modules" {
            assert!(value.as_array().unwrap().contains(&"lm_head".into()));
        } else {
            assert_eq!(*value, settings("theirs")[key]);
        }
    }
}

#[test]
fn python_s_infinity_survives_in_the_configuration() {
    let scratch = Scratch::new();
    scratch.copy(TINY_LLAMA, "in");
    let odd = r#"{"limit": [-Infinity, Infinity, NaN], "note": "a \" NaN \\", "#;
    let config = String::from_utf8(scratch.read("in/config.json")).unwrap().replacen('{', odd, 1);
    scratch.write("in/config.json", config);
    succeed(&scratch, Backend::default(), "run in -o out");
    let written: String =
        String::from_utf8(scratch.read("out/config.json")).unwrap().split_whitespace().collect();
    assert!(written.starts_with(&odd.replace(' ', "")), "{written}");
}

on_every_backend!(
    every_variant_decodes_as_in_bitsandbytes,
    a_sharded_folder_becomes_a_dense_one,
    large_tensors_stream_in_several_jobs,
    quantize_lays_a_model_out_as_transformers_does,
);

#[test]
fn dtype_changes_the_decoded_weights_and_the_config() {
    let scratch = Scratch::new();
    scratch.copy(TINY_LLAMA, "in");
    scratch.write("in/pytorch_model.bin", "stale");
    let stderr = succeed(&scratch, Backend::default(), "run in -o out --dtype fp32");
    assert_contains(&stderr, "not copying in/pytorch_model.bin");
    assert_eq!(scratch.json("out/config.json")["dtype"], "float32");
    let out = load(scratch.path("out"));
    assert_eq!(out["lm_head.weight"].dtype, Dtype::BF16);
    for (name, expected) in load("tests/data/tiny_llama.expected.safetensors") {
        assert!(out[&name].values().into_iter().map(bf16::from_f32).eq(expected.values::<bf16>()));
    }
}

#[test]
fn conv1d_weights_are_transposed_there_and_back() {
    // Every value is a code value, so the round trip is exact.
    let values = [1.0f32, 1.0, 0.0, -1.0, 0.0, 0.0];
    let names = ["h.0.mlp.c_fc.weight", "wte.weight"];
    let dense =
        Tensors::from(names.map(|name| (name.into(), Tensor::new(Dtype::F32, &[2, 3], &values))));
    for (model_type, shape, packed) in
        [("gpt2", [3, 2], [0xf0, 0xf7, 0x77]), ("gpt_bigcode", [2, 3], [0xff, 0x70, 0x77])]
    {
        let scratch = Scratch::new();
        fs::create_dir(scratch.path("dense")).unwrap();
        scratch.write("dense/model.safetensors", serialize(&dense));
        scratch.write(
            "dense/config.json",
            format!("\u{feff}{{\r\n\"model_type\": \"{model_type}\"}}"),
        );
        succeed(&scratch, Backend::default(), "quantize dense -o q");
        let stored = load(scratch.path("q"));
        let state = &stored["h.0.mlp.c_fc.weight.quant_state.bitsandbytes__nf4"].data;
        assert_eq!(serde_json::from_slice::<Value>(state).unwrap()["shape"], json!(shape));
        assert_eq!(stored[names[0]].data, packed);
        succeed(&scratch, Backend::default(), "run q -o back");
        assert_same_tensors(&load(scratch.path("back")), &dense);
    }
}

#[test]
fn skip_and_include_change_the_choice() {
    let scratch = Scratch::new();
    scratch.copy(TINY_LLAMA, "in");
    succeed(&scratch, Backend::default(), "run in -o dense");
    succeed(
        &scratch,
        Backend::default(),
        "quantize dense -o q --skip self_attn --skip up_ --include lm_head",
    );
    let stored = load(scratch.path("q"));
    let quantized: Vec<_> =
        stored.keys().filter_map(|key| key.strip_suffix(".weight.absmax")).collect();
    assert_eq!(
        quantized,
        ["lm_head", "model.layers.0.mlp.down_proj", "model.layers.0.mlp.gate_proj"]
    );
    let config = scratch.json("q/config.json");
    let kept = config["quantization_config"]["llm_int8_skip_modules"].as_array().unwrap();
    assert!(
        kept.contains(&"model.layers.0.mlp.up_proj".into()) && !kept.contains(&"lm_head".into())
    );
}
