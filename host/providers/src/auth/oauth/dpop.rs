//! Proof that a request comes from the holder of a key (RFC 9449), which Google's plan requires.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use crate::codec::fields;
use crate::wire::fault::Fault;

/// What precedes the 32 bytes of the private key in PKCS #8: version 1, then an octet string.
const PRIVATE_KEY_TAG: [u8; 5] = [0x02, 0x01, 0x01, 0x04, 0x20];
const UNCOMPRESSED_POINT: u8 = 4;

pub(super) struct ProofKey {
    pair: EcdsaKeyPair,
    private: Vec<u8>,
}

impl ProofKey {
    pub fn generate() -> Result<Self, Fault> {
        let generated = || {
            let random = SystemRandom::new();
            let document = EcdsaKeyPair::generate_pkcs8(&ES256, &random).ok()?;
            let document = document.as_ref();
            let start = document.windows(PRIVATE_KEY_TAG.len()).position(|bytes| bytes == PRIVATE_KEY_TAG)?;
            let private = document[start + PRIVATE_KEY_TAG.len()..].get(..32)?.to_vec();
            Some(Self { pair: EcdsaKeyPair::from_pkcs8(&ES256, document, &random).ok()?, private })
        };
        generated().ok_or_else(|| Fault::fatal("Could not make a key for the sign-in."))
    }

    pub fn from_jwk(jwk: &Value) -> Result<Self, Fault> {
        let read = || {
            let part = |name: &str| BASE64.decode(jwk[name].as_str()?).ok();
            let (private, public) = (part("d")?, [vec![UNCOMPRESSED_POINT], part("x")?, part("y")?].concat());
            let pair = EcdsaKeyPair::from_private_key_and_public_key(
                &ES256,
                &private,
                &public,
                &SystemRandom::new(),
            );
            Some(Self { pair: pair.ok()?, private })
        };
        read().ok_or_else(|| Fault::sign_in("Its stored key is damaged."))
    }

    pub fn to_jwk(&self) -> Value {
        let mut jwk = self.public_jwk();
        jwk["d"] = BASE64.encode(&self.private).into();
        jwk
    }

    pub fn proof(&self, url: &Url, id: &str, nonce: Option<&str>) -> Result<String, Fault> {
        let header = json!({"typ": "dpop+jwt", "alg": "ES256", "jwk": self.public_jwk()});
        let claims = fields(
            json!({"jti": id, "htm": "POST", "htu": url, "iat": pi_protocol::now_ms() / 1000, "nonce": nonce}),
        );
        let signed = [header, claims.into()].map(|part| BASE64.encode(part.to_string())).join(".");
        let signature = self.pair.sign(&SystemRandom::new(), signed.as_bytes());
        let signature = signature.map_err(|_| Fault::fatal("Could not sign the sign-in request."))?;
        Ok(format!("{signed}.{}", BASE64.encode(signature)))
    }

    fn public_jwk(&self) -> Value {
        let (x, y) = self.pair.public_key().as_ref()[1..].split_at(32);
        json!({"kty": "EC", "crv": "P-256", "x": BASE64.encode(x), "y": BASE64.encode(y)})
    }
}

/// Google ties the first proof to the authorization code by its hash.
pub(super) fn proof_id(code: Option<&str>) -> String {
    code.map_or_else(|| uuid::Uuid::new_v4().to_string(), |code| BASE64.encode(Sha256::digest(code)))
}

#[cfg(test)]
mod tests {
    use ring::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};

    use super::*;

    #[test]
    fn a_stored_key_signs_proofs_that_the_first_public_key_verifies() {
        let first = ProofKey::generate().unwrap();
        let stored = ProofKey::from_jwk(&first.to_jwk()).unwrap();
        let proof = stored.proof(&"https://example.test/token".parse().unwrap(), "id", None).unwrap();
        let (signed, signature) = proof.rsplit_once('.').unwrap();
        let public = UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, first.pair.public_key());
        public.verify(signed.as_bytes(), &BASE64.decode(signature).unwrap()).unwrap();
    }
}
