//! Commits, and how evidence names them.

use std::fmt;

use mindrail_protocol::{Evidence, Text};

const SCHEME: &str = "git:";
const MEDIA_TYPE: &str = "application/vnd.mindrail.commit";

/// A commit's full hash.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Commit(pub(super) String);

impl Commit {
    /// The commit that a runner recorded among `evidence`. Anyone can write evidence, so only a
    /// hash gets through to git's command line.
    pub(crate) fn among(evidence: &[Evidence]) -> Option<Self> {
        let is_commit =
            |it: &&Evidence| it.media_type.as_ref().map(Text::as_str) == Some(MEDIA_TYPE);
        let hash = evidence.iter().find(is_commit)?.uri.as_str().strip_prefix(SCHEME)?;
        let is_hash =
            matches!(hash.len(), 40 | 64) && hash.bytes().all(|it| it.is_ascii_hexdigit());
        is_hash.then(|| Self(hash.to_owned()))
    }

    pub(crate) fn evidence(&self) -> Evidence {
        Evidence {
            uri: Text::clipped(&format!("{SCHEME}{self}")),
            media_type: Some(Text::clipped(MEDIA_TYPE)),
            sha256: None,
            size_bytes: None,
        }
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
