//! Converts a Llama-architecture model with a GPT-2 style tokenizer from safetensors to llama.cpp's GGUF.
//!
//! llama.cpp's own converter needs Python and PyTorch, a far larger download than the model.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

const ALIGNMENT: usize = 32;
const BF16_BYTES: usize = 2;

/// Parts of a tensor's name, and what llama.cpp calls them.
const RENAMED: [(&str, &str); 12] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

#[derive(Deserialize)]
struct Config {
    hidden_size: u32,
    intermediate_size: u32,
    max_position_embeddings: u32,
    num_attention_heads: u32,
    num_hidden_layers: u32,
    num_key_value_heads: u32,
    rms_norm_eps: f32,
    rope_theta: f32,
    bos_token_id: u32,
    eos_token_id: u32,
}

#[derive(Deserialize)]
struct Tokenizer {
    added_tokens: Vec<AddedToken>,
    model: Vocabulary,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: BTreeMap<String, u32>,
    merges: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tensor {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [usize; 2],
}

/// A metadata value.
enum Value {
    Integer(u32),
    Signed(i32),
    Float(f32),
    Text(String),
    List(Vec<Value>),
}

impl Value {
    fn kind(&self) -> u32 {
        match self {
            Self::Integer(_) => 4,
            Self::Signed(_) => 5,
            Self::Float(_) => 6,
            Self::Text(_) => 8,
            Self::List(_) => 9,
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Integer(number) => out.extend(number.to_le_bytes()),
            Self::Signed(number) => out.extend(number.to_le_bytes()),
            Self::Float(number) => out.extend(number.to_le_bytes()),
            Self::Text(text) => write_text(out, text),
            Self::List(items) => {
                out.extend(items.first().map_or(0, Self::kind).to_le_bytes());
                write_count(out, items.len());
                items.iter().for_each(|item| item.write(out));
            }
        }
    }
}

fn write_count(out: &mut Vec<u8>, count: usize) {
    out.extend((count as u64).to_le_bytes());
}

fn write_text(out: &mut Vec<u8>, text: &str) {
    write_count(out, text.len());
    out.extend(text.as_bytes());
}

/// Reads `config.json`, `tokenizer.json` and `model.safetensors` in `folder`.
pub fn convert(folder: &Path, chat_template: &str) -> Result<Vec<u8>> {
    let config: Config = serde_json::from_slice(&fs::read(folder.join("config.json"))?)?;
    let tokenizer = serde_json::from_slice(&fs::read(folder.join("tokenizer.json"))?)?;
    let weights = fs::read(folder.join("model.safetensors"))?;
    let (length, rest) = weights.split_first_chunk().context("the weights are cut short")?;
    let (index, weights) =
        rest.split_at_checked(u64::from_le_bytes(*length) as usize).context("the weights are cut short")?;
    let mut tensors: BTreeMap<String, Tensor> = serde_json::from_slice(index)?;
    tensors.remove("__metadata__");

    let metadata = metadata(&config, tokenizer, chat_template);
    let mut file = b"GGUF\x03\0\0\0".to_vec();
    write_count(&mut file, tensors.len());
    write_count(&mut file, metadata.len());
    for (key, value) in metadata {
        write_text(&mut file, key);
        file.extend(value.kind().to_le_bytes());
        value.write(&mut file);
    }
    let mut data = Vec::new();
    for (name, tensor) in tensors {
        ensure!(tensor.dtype == "BF16", "{name} is not in BF16");
        let name = RENAMED.iter().fold(name, |name, (from, to)| name.replace(from, to));
        write_text(&mut file, &name);
        file.extend((tensor.shape.len() as u32).to_le_bytes());
        tensor.shape.iter().rev().for_each(|&size| write_count(&mut file, size));
        let offset = data.len();
        let values = &weights[tensor.data_offsets[0]..tensor.data_offsets[1]];
        file.extend(append_values(&mut data, &name, &tensor.shape, values, &config).to_le_bytes());
        write_count(&mut file, offset);
        data.resize(data.len().next_multiple_of(ALIGNMENT), 0);
    }
    file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
    file.append(&mut data);
    Ok(file)
}

/// Appends a tensor's values as llama.cpp lays them out, and returns their type.
fn append_values(data: &mut Vec<u8>, name: &str, shape: &[usize], values: &[u8], config: &Config) -> u32 {
    const F32: u32 = 0;
    const BF16: u32 = 30;
    let &[_, columns] = shape else {
        data.extend(values.chunks(BF16_BYTES).flat_map(|high| [0, 0, high[0], high[1]]));
        return F32;
    };
    if name.contains("attn_q") || name.contains("attn_k") {
        // Its rotary embedding pairs neighbouring rows, where the source pairs the two halves of a head.
        let row = columns * BF16_BYTES;
        for head in values.chunks(row * (config.hidden_size / config.num_attention_heads) as usize) {
            let (first, second) = head.split_at(head.len() / 2);
            first.chunks(row).zip(second.chunks(row)).for_each(|(a, b)| data.extend([a, b].concat()));
        }
    } else {
        data.extend(values);
    }
    BF16
}

fn metadata(config: &Config, tokenizer: Tokenizer, chat_template: &str) -> Vec<(&'static str, Value)> {
    use Value::{Float, Integer, List, Signed, Text};
    const NORMAL: i32 = 1;
    const CONTROL: i32 = 3;
    let tokens: BTreeMap<u32, String> =
        tokenizer.model.vocab.into_iter().map(|(token, id)| (id, token)).collect();
    let is_control = |id: u32| tokenizer.added_tokens.iter().any(|token| token.id == id);
    let kinds = tokens.keys().map(|&id| Signed(if is_control(id) { CONTROL } else { NORMAL })).collect();
    vec![
        ("general.architecture", Text("llama".into())),
        ("llama.context_length", Integer(config.max_position_embeddings)),
        ("llama.embedding_length", Integer(config.hidden_size)),
        ("llama.feed_forward_length", Integer(config.intermediate_size)),
        ("llama.block_count", Integer(config.num_hidden_layers)),
        ("llama.attention.head_count", Integer(config.num_attention_heads)),
        ("llama.attention.head_count_kv", Integer(config.num_key_value_heads)),
        ("llama.attention.layer_norm_rms_epsilon", Float(config.rms_norm_eps)),
        ("llama.rope.freq_base", Float(config.rope_theta)),
        ("tokenizer.ggml.model", Text("gpt2".into())),
        ("tokenizer.ggml.pre", Text("smollm".into())),
        ("tokenizer.ggml.token_type", List(kinds)),
        ("tokenizer.ggml.tokens", List(tokens.into_values().map(Text).collect())),
        ("tokenizer.ggml.merges", List(tokenizer.model.merges.into_iter().map(Text).collect())),
        ("tokenizer.ggml.bos_token_id", Integer(config.bos_token_id)),
        ("tokenizer.ggml.eos_token_id", Integer(config.eos_token_id)),
        ("tokenizer.chat_template", Text(chat_template.into())),
    ]
}
