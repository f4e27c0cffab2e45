//! Proofs as a versioned JSON file, tied to the rules that they are about.

use serde::{Deserialize, Serialize};

use super::saturation::Ranks;
use super::termination::proof::{Proof, RulesProof};

/// Changes whenever the format does, or the translation of rules that a proof is about.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum TerminationProof {
    Rules(RulesProof),
    System(Proof),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    version: u32,
    /// Of the rules.
    fingerprint: String,
    /// For people. The checker does not rely on it.
    pub explanation: Vec<String>,
    pub termination: Option<TerminationProof>,
    pub saturation: Option<Vec<Ranks>>,
    /// Of all the rest. It shows an edit that leaves the proofs valid; it is no signature.
    checksum: String,
}

/// Why a certificate is not accepted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it has version {0}, and this satcomb reads version {VERSION}")]
    Version(u32),
    #[error("it is stale: the rules have changed since it was written")]
    Stale,
    #[error("it was altered after it was written")]
    Altered,
    #[error("it holds no proof of {0}")]
    Missing(&'static str),
    #[error("its proof of {0} is wrong: {1}")]
    Wrong(&'static str, String),
}

impl Certificate {
    /// Ties the proofs to the rules that have this fingerprint.
    #[must_use]
    pub fn sealed(self, fingerprint: String) -> Certificate {
        let body = Certificate { version: VERSION, fingerprint, checksum: String::new(), ..self };
        let json = serde_json::to_vec(&body).expect("a certificate has no keys but strings");
        Certificate { checksum: sha1_smol::Sha1::from(json).hexdigest(), ..body }
    }

    /// Checks that it is as it was written, for the rules that have this fingerprint.
    pub fn check_seal(&self, fingerprint: &str) -> Result<(), Refusal> {
        if self.version != VERSION {
            Err(Refusal::Version(self.version))
        } else if self.clone().sealed(self.fingerprint.clone()) != *self {
            Err(Refusal::Altered)
        } else if self.fingerprint != fingerprint {
            Err(Refusal::Stale)
        } else {
            Ok(())
        }
    }

    pub fn is_empty(&self) -> bool {
        self.termination.is_none() && self.saturation.is_none()
    }
}
