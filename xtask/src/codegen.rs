//! `cargo xtask codegen`.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::project;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Write nothing, and fail if a file is stale
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    for file in mindrail_codegen::stale(project::root()) {
        ensure!(!options.check, "{} is stale: run `cargo xtask codegen`", file.path);
        let path = project::root().join(file.path);
        fs::create_dir_all(path.parent().unwrap_or(project::root()))
            .and_then(|()| fs::write(&path, file.content))
            .with_context(|| format!("writing {}", file.path))?;
        println!("wrote {}", file.path);
    }
    Ok(())
}
