use std::fs;

use nf4_dequant::engine::Backend;
use nf4_dequant::files::bitsandbytes::Contents;
use nf4_dequant::files::checkpoint::Checkpoint;
use safetensors::Dtype;
use serde_json::{Value, json};

use crate::fixtures::{TINY_LLAMA, Tensor, Tensors, VARIANTS, load, refuse, serialize, succeed};
use crate::support::Scratch;

const WEIGHT: &str = "nf4_32.weight";
const STATE: &str = "nf4_32.weight.quant_state.bitsandbytes__nf4";

/// One nested weight of 3 x 21 values.
fn one_weight() -> Tensors {
    load(VARIANTS).into_iter().filter(|(name, _)| name.starts_with(WEIGHT)).collect()
}

#[track_caller]
fn refuse_file(content: &[u8], cause: &str) {
    let scratch = Scratch::new();
    scratch.write("bad.safetensors", content);
    scratch.write("out", "old");
    refuse(&scratch, "run bad.safetensors -o out", cause);
    assert_eq!(scratch.read("out"), b"old");
}

#[test]
fn damaged_containers() {
    let file = serialize(&one_weight());
    refuse_file(b"", "bad.safetensors: 0 bytes are too few");
    refuse_file(&file[..100], "cut short");
    refuse_file(&file[..file.len() - 1], &format!("a file of {} bytes, but it has", file.len()));
    refuse_file(&[&file[..], b"x"].concat(), "but it has");
    refuse_file(&[&[0xff; 8], &file[8..]].concat(), "not safetensors");
    refuse_file(&[&file[..8], b"[", &file[9..]].concat(), "bad safetensors header");
    refuse_file(b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull");
}

#[test]
fn inconsistent_states() {
    for (key, value, cause) in [
        ("shape", json!([3, 22]), "need 33 bytes of codes, found 32"),
        ("shape", json!([1u64 << 40, 1u64 << 40]), "too large"),
        ("shape", json!([-3, -21]), "invalid value"),
        ("blocksize", json!(64), "need 1 8-bit scales, found 2"),
        ("blocksize", json!(0), "blocksize 0"),
        ("quant_type", json!("fp4"), "its JSON says fp4"),
        ("quant_type", json!("int4"), "unknown variant"),
        ("dtype", json!("int8"), "dtype \"int8\""),
        ("nested_blocksize", json!(128), "nested_blocksize of 256"),
        ("nested_offset", Value::Null, "need a nested_offset"),
        ("nested_offset", json!(1e300), "scales is inf"),
    ] {
        let mut tensors = one_weight();
        let mut state: Value = serde_json::from_slice(&tensors[STATE].data).unwrap();
        state[key] = value;
        let text = state.to_string();
        tensors.insert(STATE.into(), Tensor::new(Dtype::U8, &[text.len()], text.as_bytes()));
        refuse_file(&serialize(&tensors), cause);
    }
}

#[test]
fn missing_and_wrong_parts() {
    for name in one_weight().into_keys() {
        let mut tensors = one_weight();
        tensors.remove(&name);
        refuse_file(&serialize(&tensors), "give the model's folder");
    }
    for (suffix, values, cause) in [
        ("absmax", &[1.0f32; 2][..], "is F32, expected U8"),
        ("quant_map", &[0.5; 16], "does not hold the values of nf4"),
        ("nested_quant_map", &[0.5; 255], "256 entries"),
        ("nested_absmax", &[f32::NAN], "tensor \"nf4_32.weight\": one of the scales is NaN"),
        ("SCB", &[1.0], "8-bit"),
    ] {
        let mut tensors = one_weight();
        tensors
            .insert(format!("{WEIGHT}.{suffix}"), Tensor::new(Dtype::F32, &[values.len()], values));
        refuse_file(&serialize(&tensors), cause);
    }
    refuse_file(&fs::read("tests/data/variants.source.safetensors").unwrap(), "no 4-bit");
}

#[test]
fn inconsistent_folders() {
    let (index, config) = ("model.safetensors.index.json", "config.json");
    let first = "model-00001-of-00003.safetensors";
    for (file, pointer, value, cause) in [
        (config, "/quantization_config/load_in_8bit", json!(true), "config.json: load_in_8bit"),
        (config, "/quantization_config/quant_method", json!("gptq"), "quantised with \"gptq\""),
        (config, "", json!([]), "config.json: invalid type"),
        (index, "/weight_map/lm_head.weight", json!(first), "does not place there"),
        (index, "/weight_map/lm_head.weight", json!("../x"), "not a file in the model's folder"),
        (index, "/weight_map/lm_head.weight", json!("gone"), "in/gone: No such file"),
        (index, "/weight_map", json!({}), "no 4-bit"),
    ] {
        let scratch = Scratch::new();
        scratch.copy(TINY_LLAMA, "in");
        let mut content = scratch.json(&format!("in/{file}"));
        *content.pointer_mut(pointer).unwrap() = value;
        scratch.write(&format!("in/{file}"), content.to_string());
        refuse(&scratch, "run in -o out", cause);
    }
    let scratch = Scratch::new();
    scratch.copy(TINY_LLAMA, "in");
    refuse(&scratch, "run in -o in/", "would overwrite");
    refuse(&scratch, "run in -o out --log in/config.json", "would overwrite");
    refuse(&scratch, "run in/model-00002-of-00003.safetensors -o out", "give the model's folder");
    refuse(&scratch, "run . -o out", "no .safetensors file");
    fs::remove_file(scratch.path(&format!("in/{index}"))).unwrap();
    refuse(&scratch, "run in -o out", "has 3 .safetensors files");
}

#[test]
fn what_cannot_be_quantised() {
    let scratch = Scratch::new();
    scratch.copy(VARIANTS, "q.safetensors");
    refuse(&scratch, "quantize q.safetensors -o out", "already quantised");

    let matrix = |last: f32| Tensor::new(Dtype::F32, &[2, 2], &[1.0, 2.0, 3.0, last]);
    let tensors = Tensors::from([("a".into(), matrix(4.0)), ("b".into(), matrix(f32::NAN))]);
    scratch.write("d.safetensors", serialize(&tensors));
    let quantize = "quantize d.safetensors -o out";
    refuse(&scratch, quantize, "d.safetensors: tensor \"b\": weight 3 is NaN");
    refuse(&scratch, &format!("{quantize} --skip c"), "no tensor's name contains \"c\"");
    refuse(&scratch, &format!("{quantize} --skip a --skip b"), "--include");
    succeed(&scratch, Backend::default(), &format!("{quantize} --skip b"));
}

#[test]
fn any_changed_digit_in_a_header_is_noticed() {
    let (file, scratch) = (serialize(&one_weight()), Scratch::new());
    let open = |content: &[u8]| {
        let checkpoint = Checkpoint::open(&scratch.write("f.safetensors", content))?;
        Contents::of(&checkpoint).map(drop)
    };
    open(&file).unwrap();
    let header = 8..8 + usize::from_le_bytes(file[..8].try_into().unwrap());
    for index in header.filter(|&index| file[index].is_ascii_digit()) {
        for digit in (b'0'..=b'9').filter(|&digit| digit != file[index]) {
            let mut damaged = file.clone();
            damaged[index] = digit;
            assert!(open(&damaged).is_err(), "byte {index} as {}", digit as char);
        }
    }
}
