//! `auth.json`, which pi and other processes of ours read and write too.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use parking_lot::RwLock;
use pi_files::{Access, Error, Lock};
use pi_protocol::JsonObject;
use pi_protocol::auth::LoginMethod;
use serde_json::{Value, json};

/// How much longer the file may be after a renewal.
const ROOM_FOR_TOKENS: u64 = 32 << 10;

/// A provider's entry. It stays JSON, since each sign-in keeps fields of its own.
#[derive(Clone)]
pub(crate) struct Credential(pub JsonObject);

impl Credential {
    pub fn new(method: LoginMethod, fields: JsonObject) -> Self {
        let kind = ("type".to_owned(), json!(method));
        Self([kind].into_iter().chain(fields.into_iter().filter(|(key, _)| key != "type")).collect())
    }

    pub fn method(&self) -> LoginMethod {
        if self.text("type") == Some("oauth") { LoginMethod::Oauth } else { LoginMethod::ApiKey }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    /// Milliseconds until it expires.
    pub fn time_left(&self) -> f64 {
        self.0.get("expires").and_then(Value::as_f64).unwrap_or(f64::INFINITY) - pi_protocol::now_ms() as f64
    }

    pub fn variables(&self) -> HashMap<String, String> {
        let variables = self.0.get("env").and_then(Value::as_object).into_iter().flatten();
        variables.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect()
    }
}

pub(crate) struct Store {
    path: PathBuf,
    entries: RwLock<JsonObject>,
}

impl Store {
    pub fn new(path: PathBuf) -> Self {
        Self { path, entries: RwLock::default() }
    }

    /// Reads the file, without a lock. On an error, what was read before stays.
    pub fn reload(&self) -> Result<(), Error> {
        match pi_files::read_json::<Value>(&self.path)? {
            Some(Value::Object(entries)) => *self.entries.write() = entries,
            // Serde's own message would quote the value, which may be a key.
            Some(_) => {
                return Err(Error::invalid(&self.path, "it must hold an object with an entry per provider"));
            }
            // pi empties the file before it writes.
            None if self.path.exists() => {}
            None => self.entries.write().clear(),
        }
        Ok(())
    }

    pub fn get(&self, provider: &str) -> Option<Credential> {
        Some(Credential(self.entries.read().get(provider)?.as_object()?.clone()))
    }

    pub async fn lock(&self) -> Result<Lock, Error> {
        let path = self.path.clone();
        let locking = tokio::task::spawn_blocking(move || {
            path.parent().map_or(Ok(()), pi_files::create_private_dir)?;
            Lock::acquire(&path, Lock::STALE_AUTH)
        });
        locking.await.map_err(|error| Error::io("lock", &self.path)(error.into()))?
    }

    /// Holds more disk space than the next write needs, until the file that is returned is dropped.
    pub fn reserve_room(&self) -> Result<File, Error> {
        let reserve = || {
            let real = self.path.canonicalize()?;
            let mut room = tempfile::tempfile_in(real.parent().unwrap_or(&real))?;
            let length = real.metadata()?.len() + ROOM_FOR_TOKENS;
            io::copy(&mut io::repeat(b' ').take(length), &mut room).map(|_| room)
        };
        reserve().map_err(Error::io("write", &self.path))
    }

    /// Sets or removes one entry, and says whether there was one.
    pub fn write(&self, lock: &Lock, provider: &str, credential: Option<Credential>) -> Result<bool, Error> {
        let (previous, entries) =
            pi_files::update_json_locked(lock, &self.path, Access::Private, |entries| {
                let previous = match credential {
                    Some(credential) => entries.insert(provider.into(), credential.0.into()),
                    None => entries.shift_remove(provider),
                };
                (previous, entries.clone())
            })?;
        *self.entries.write() = entries;
        Ok(previous.is_some())
    }
}
