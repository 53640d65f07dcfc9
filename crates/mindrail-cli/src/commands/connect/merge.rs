//! Changing a host's file without losing what is in it.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::Context;

use super::host::{Host, Launch};

/// The new text of a file, not written yet.
pub(super) struct Merged {
    path: PathBuf,
    text: String,
}

pub(super) fn prepare(host: Host, launch: &Launch) -> anyhow::Result<Merged> {
    let file = Path::new(host.file());
    // A link is followed, so that it stays a link.
    let path = file.canonicalize().or_else(|_| std::path::absolute(file))?;
    let merge = || {
        let old = if path.exists() { fs::read_to_string(&path)? } else { String::new() };
        let new =
            host.configure(&old.trim_start_matches('\u{feff}').replace("\r\n", "\n"), launch)?;
        anyhow::Ok(if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new })
    };
    let text = merge().with_context(|| format!("{} was left as it is", file.display()))?;
    Ok(Merged { path, text })
}

impl Merged {
    /// Replaces the file whole or not at all, keeping its mode.
    pub(super) fn write(self) -> io::Result<()> {
        let directory = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(directory)?;
        let usual = fs::Permissions::from_mode(0o666);
        let mut new = tempfile::Builder::new().permissions(usual).tempfile_in(directory)?;
        if let Ok(old) = self.path.metadata() {
            new.as_file().set_permissions(old.permissions())?;
        }
        new.write_all(self.text.as_bytes())?;
        new.as_file().sync_all()?;
        new.persist(&self.path)?;
        Ok(())
    }
}
