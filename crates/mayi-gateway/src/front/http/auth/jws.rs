//! A compact JWS, checked against a public JWK. No shared secret and no `none` can be named here.
//!
//! The `jsonwebtoken` crate cannot take this over: as of version 12 it has no ES512, so it would refuse every
//! token from an issuer with a P-521 key. The cryptography itself is aws-lc's.

use aws_lc_rs::signature::{self as lc, RsaPublicKeyComponents, UnparsedPublicKey};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::config::Algorithm;

/// Keys that a token brings or points to are not read.
#[derive(Deserialize)]
struct Header {
    alg: Value,
    kid: Option<String>,
    crit: Option<IgnoredAny>,
}

pub(super) struct Jws<'a> {
    pub(super) algorithm: Algorithm,
    key_id: Option<String>,
    signed: &'a str,
    signature: Vec<u8>,
    claims: Value,
}

fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).ok()
}

impl<'a> Jws<'a> {
    pub(super) fn parse(token: &'a str) -> Result<Self, &'static str> {
        let parts = || {
            let (signed, signature) = token.rsplit_once('.')?;
            let (header, claims) = signed.split_once('.')?;
            let header: Header = serde_json::from_slice(&decode(header)?).ok()?;
            Some((signed, header, serde_json::from_slice(&decode(claims)?).ok()?, decode(signature)?))
        };
        let (signed, header, claims, signature) = parts().ok_or("it is neither an API key nor a JWT")?;
        if header.crit.is_some() {
            return Err("it needs an extension");
        }
        let algorithm = serde_json::from_value(header.alg).map_err(|_| "its algorithm is not allowed")?;
        Ok(Self { algorithm, key_id: header.kid, signed, signature, claims })
    }

    /// Its claims, if one of `keys` signed it.
    pub(super) fn verified(&self, keys: &[Value]) -> Option<&Value> {
        let is_meant = |key: &&Value| {
            self.key_id.as_ref().is_none_or(|id| key["kid"] == **id)
                && key.get("use").is_none_or(|purpose| purpose == "sig")
                && key.get("alg").is_none_or(|its| Algorithm::deserialize(its).ok() == Some(self.algorithm))
        };
        keys.iter().filter(is_meant).find_map(|key| self.verify(key)).map(|()| &self.claims)
    }

    fn verify(&self, key: &Value) -> Option<()> {
        let (message, signature) = (self.signed.as_bytes(), &self.signature[..]);
        let part = |name: &str| decode(key[name].as_str()?);
        let is = |kind: &str, curve: &str| (key["kty"] == kind && key["crv"] == curve).then_some(());
        let rsa = |scheme| {
            // Some issuers write a sign byte.
            let number =
                |name| Some(part(name)?.into_iter().skip_while(|byte| *byte == 0).collect::<Vec<_>>());
            let public = RsaPublicKeyComponents { n: number("n")?, e: number("e")? };
            (key["kty"] == "RSA" && public.verify(scheme, message, signature).is_ok()).then_some(())
        };
        let ecdsa = |scheme: &'static lc::EcdsaVerificationAlgorithm, curve| {
            is("EC", curve)?;
            let uncompressed = [vec![4], part("x")?, part("y")?].concat();
            UnparsedPublicKey::new(scheme, uncompressed).verify(message, signature).ok()
        };
        match self.algorithm {
            Algorithm::Rs256 => rsa(&lc::RSA_PKCS1_2048_8192_SHA256),
            Algorithm::Rs384 => rsa(&lc::RSA_PKCS1_2048_8192_SHA384),
            Algorithm::Rs512 => rsa(&lc::RSA_PKCS1_2048_8192_SHA512),
            Algorithm::Ps256 => rsa(&lc::RSA_PSS_2048_8192_SHA256),
            Algorithm::Ps384 => rsa(&lc::RSA_PSS_2048_8192_SHA384),
            Algorithm::Ps512 => rsa(&lc::RSA_PSS_2048_8192_SHA512),
            Algorithm::Es256 => ecdsa(&lc::ECDSA_P256_SHA256_FIXED, "P-256"),
            Algorithm::Es384 => ecdsa(&lc::ECDSA_P384_SHA384_FIXED, "P-384"),
            Algorithm::Es512 => ecdsa(&lc::ECDSA_P521_SHA512_FIXED, "P-521"),
            Algorithm::EdDsa => {
                is("OKP", "Ed25519")?;
                UnparsedPublicKey::new(&lc::ED25519, part("x")?).verify(message, signature).ok()
            }
        }
    }
}
