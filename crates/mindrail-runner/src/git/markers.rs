//! Finding the markers of a conflict that nobody resolved.

use std::path::Path;

use super::{Commit, GitError, command::Git};

const CHANGES_A_MARKER: &str = "-G^(<{7,}|>{7,})( |$)";
const USUAL_LENGTH: usize = 7;

/// The tracked files under `root` that have gained a conflict marker since `base`.
pub(super) async fn in_files(
    git: &Git,
    root: &Path,
    base: &Commit,
) -> Result<Vec<String>, GitError> {
    let diff = ["diff", "--name-only", "-z", "--text", "--no-textconv", "--find-renames"];
    let suspects = git.list(&[&diff[..], &[CHANGES_A_MARKER, &base.0, "--"]].concat()).await?;
    let mut marked = Vec::new();
    for file in suspects {
        // Git's own way for a file to hold such lines on purpose is to ask for longer markers.
        let attribute =
            git.list(&["check-attr", "-z", "conflict-marker-size", "--", &file]).await?;
        let length = attribute.last().and_then(|it| it.parse().ok()).unwrap_or(USUAL_LENGTH);
        let content = tokio::fs::read(root.join(&file)).await.unwrap_or_default();
        if content.split(|byte| *byte == b'\n').any(|line| is_marker(line, length)) {
            marked.push(file);
        }
    }
    Ok(marked)
}

/// Whether any commit after `base` adds or removes such a line.
pub(super) async fn in_history(git: &Git, base: &Commit) -> Result<bool, GitError> {
    let log = ["log", "-1", "--format=%H", "--diff-merges=separate", "--no-patch", "--text"];
    let range = format!("{base}..HEAD");
    Ok(!git.run(&[&log[..], &[CHANGES_A_MARKER, &range, "--"]].concat()).await?.is_empty())
}

fn is_marker(line: &[u8], length: usize) -> bool {
    let Some(sign @ (b'<' | b'>')) = line.first() else { return false };
    line.iter().take_while(|byte| *byte == sign).count() == length
        && line.get(length).is_none_or(u8::is_ascii_whitespace)
}
