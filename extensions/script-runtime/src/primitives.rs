//! What Node does in native code and QuickJS lacks: text encodings, hashes, randomness, segmenting.

use std::sync::LazyLock;
use std::time::Instant;

use encoding_rs::Encoding;
use hmac::digest::common::BlockSizeUser;
use hmac::{KeyInit, Mac, SimpleHmac};
use serde_bytes::ByteBuf;
use sha2::Digest;
use unicode_segmentation::UnicodeSegmentation;

use crate::natives::Natives;

/// Set at first use, which is never in the snapshot.
static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

pub fn declare(host: &mut Natives) {
    host.now("text.encode", |(text,): (String,)| ByteBuf::from(text));
    host.now("text.encodingName", |(label,): (String,)| {
        Encoding::for_label(label.as_bytes()).map(Encoding::name)
    });
    host.now("text.decode", |(label, bytes): (String, ByteBuf)| {
        let (text, had_errors) = Encoding::for_label(label.as_bytes())?.decode_without_bom_handling(&bytes);
        Some((text.into_owned(), had_errors))
    });
    host.now("text.segment", |(granularity, text): (String, String)| -> Vec<String> {
        match granularity.as_str() {
            "word" => text.split_word_bounds().map(str::to_owned).collect(),
            "sentence" => text.split_sentence_bounds().map(str::to_owned).collect(),
            _ => text.graphemes(true).map(str::to_owned).collect(),
        }
    });
    host.now("crypto.digest", |(algorithm, key, data): (String, Option<ByteBuf>, ByteBuf)| {
        let digest = match algorithm.as_str() {
            "md5" => digest::<md5::Md5>,
            "sha1" => digest::<sha1::Sha1>,
            "sha256" => digest::<sha2::Sha256>,
            "sha384" => digest::<sha2::Sha384>,
            "sha512" => digest::<sha2::Sha512>,
            _ => return None,
        };
        Some(ByteBuf::from(digest(key.as_ref().map(|key| key.as_slice()), &data)))
    });
    host.now("crypto.randomBytes", |(length,): (usize,)| {
        let mut bytes = vec![0; length];
        getrandom::fill(&mut bytes).expect("the host supplies randomness");
        ByteBuf::from(bytes)
    });
    host.now("clock.elapsed", |()| STARTED.elapsed().as_secs_f64() * 1000.0);
    host.now("instance.memory", |()| crate::heap::size());
    host.now::<_, ()>("instance.exit", |(code,)| std::process::exit(code));
}

/// The hash of `data`, or its HMAC when there is a key.
fn digest<D: Digest + BlockSizeUser>(key: Option<&[u8]>, data: &[u8]) -> Vec<u8> {
    let Some(key) = key else { return D::digest(data).to_vec() };
    let mac = SimpleHmac::<D>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(data).finalize().into_bytes().to_vec()
}
