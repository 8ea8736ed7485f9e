//! A login that was renewed early. Only pi writes `auth.json`, so it waits in a file until pi next renews.
//!
//! The file is encrypted under the tokens that it replaces, so signing out, which deletes those, makes it useless.

use std::path::PathBuf;

use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{ChaCha20Poly1305, Nonce};
use pi_sdk::prelude::*;
use pi_sdk::provider::Credential;
use sha2::{Digest, Sha256};

const NONCE_BYTES: usize = 12;

fn file() -> PathBuf {
    env::info().data_folder.join("renewed")
}

fn cipher(stored: &Credential) -> ChaCha20Poly1305 {
    let key: [u8; 32] =
        Sha256::new().chain_update(&stored.access).chain_update(&stored.refresh).finalize().into();
    ChaCha20Poly1305::new(&key.into())
}

pub fn save(stored: &Credential, renewed: &Credential) -> Result<()> {
    let mut nonce = [0; NONCE_BYTES];
    getrandom::fill(&mut nonce).map_err(|error| anyhow!("no random bytes: {error}"))?;
    let sealed = (cipher(stored).encrypt(&Nonce::from(nonce), &*serde_json::to_vec(renewed)?))
        .map_err(|_| anyhow!("the renewed login can't be encrypted"))?;
    fs::write(file(), [&nonce[..], &sealed].concat())
}

/// The login that replaces `stored`, or else that one itself.
pub fn newest(stored: &Credential) -> Result<Credential> {
    let content = fs::optional(fs::read(file()))?.unwrap_or_default();
    let open = || {
        let (nonce, sealed) = content.split_first_chunk::<NONCE_BYTES>()?;
        serde_json::from_slice(&cipher(stored).decrypt(&Nonce::from(*nonce), sealed).ok()?).ok()
    };
    Ok(open().unwrap_or_else(|| stored.clone()))
}

pub fn forget() -> Result<()> {
    fs::optional(fs::remove(file())).map(drop)
}
