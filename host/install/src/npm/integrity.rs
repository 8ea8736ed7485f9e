//! Checking a tarball against the hashes published for it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::releases::Distribution;
use crate::store::hex;

/// Strongest first. Only the strongest one published counts.
const ALGORITHMS: [&str; 4] = ["sha512-", "sha384-", "sha256-", "sha1-"];

/// The tarball's own `sha512-…`, if it is what the registry published; else what is wrong.
pub(super) fn verify(tarball: &[u8], published: &Distribution) -> Result<String, &'static str> {
    let sha512 = Sha512::digest(tarball);
    let sha1 = || <sha1::Sha1 as sha1::Digest>::digest(tarball);
    let hashes = || published.integrity.iter().flat_map(|list| list.split_whitespace());
    let strongest = ALGORITHMS.into_iter().find(|algorithm| hashes().any(|hash| hash.starts_with(algorithm)));
    let matches = match (strongest, &published.shasum) {
        (Some(algorithm), _) => {
            let actual = match algorithm {
                "sha512-" => BASE64.encode(sha512),
                "sha384-" => BASE64.encode(Sha384::digest(tarball)),
                "sha256-" => BASE64.encode(Sha256::digest(tarball)),
                _ => BASE64.encode(sha1()),
            };
            hashes().any(|hash| {
                hash.strip_prefix(algorithm).and_then(|rest| rest.split('?').next()) == Some(&actual)
            })
        }
        (None, Some(shasum)) => shasum.eq_ignore_ascii_case(&hex(&sha1())),
        (None, None) => return Err("the registry gives no hash for it"),
    };
    if matches {
        Ok(format!("sha512-{}", BASE64.encode(sha512)))
    } else {
        Err("its hash is not the one the registry published")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_published_hash_decides() {
        let sha1 = "sha1-qZk+NkcGgWq6PiVxeFDCbJzQ2J0=";
        let shasum = "a9993e364706816aba3e25717850c26c9cd0d89d";
        for (integrity, shasum, passes) in [
            (Some(sha1.to_owned()), None, true),
            (None, Some(shasum), true),
            (Some(format!("{sha1} sha512-AAAA")), Some(shasum), false),
            (None, None, false),
        ] {
            let published =
                Distribution { tarball: String::new(), integrity, shasum: shasum.map(String::from) };
            assert_eq!(verify(b"abc", &published).is_ok(), passes, "{published:?}");
        }
    }
}
