//! The outside clients: pinned in `xtask/clients`, and installed below `target/`.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use mindrail_testkit::isolated;

use crate::project;

pub(super) struct Clients {
    /// The `mindrail` program.
    pub(super) program: PathBuf,
    folder: PathBuf,
    node: PathBuf,
}

impl Clients {
    /// Installs whatever is missing or was pinned anew.
    pub(super) fn install(program: PathBuf) -> Result<Self> {
        let folder = project::scratch("conformance")?;
        // Node looks for packages beside a script, so the scripts go to the packages.
        for source in fs::read_dir(project::root().join("xtask/clients"))? {
            let source = source?;
            if source.file_type()?.is_file() {
                fs::copy(source.path(), folder.join(source.file_name()))?;
            }
        }
        let clients = Self { program, node: node_22(&folder)?, folder };
        clients.once("package-lock.json", "node_modules", || {
            let flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
            let nearby = clients.node.parent().map(Path::to_owned);
            let path = env::var_os("PATH").unwrap_or_default();
            let path = env::join_paths(nearby.into_iter().chain(env::split_paths(&path)))?;
            clients.set_up(Command::new("npm").env("PATH", path).arg("ci").args(flags))
        })?;
        clients.once("requirements.txt", "venv", || {
            clients.set_up(Command::new("python3").args(["-m", "venv", "--clear", "venv"]))?;
            let pip = "-m pip install --quiet --disable-pip-version-check -r requirements.txt";
            clients.set_up(Command::new(clients.python()).args(pip.split(' ')))
        })?;
        Ok(clients)
    }

    /// Runs `install` unless the folder `installed` was made from these very `pins`.
    fn once(&self, pins: &str, installed: &str, install: impl Fn() -> Result<()>) -> Result<()> {
        let wanted = fs::read(self.folder.join(pins))?;
        let stamp = self.folder.join(installed).join(".pins");
        if fs::read(&stamp).ok().as_ref() != Some(&wanted) {
            eprintln!("installing {pins} in {}", self.folder.display());
            install().with_context(|| format!("installing {pins}"))?;
            fs::write(stamp, wanted)?;
        }
        Ok(())
    }

    fn set_up(&self, command: &mut Command) -> Result<()> {
        project::run(command.current_dir(&self.folder).stdout(io::stderr()))
    }

    fn python(&self) -> PathBuf {
        self.folder.join("venv/bin/python")
    }

    /// Runs a script of `xtask/clients`, or of an installed package, with a scratch home.
    pub(super) fn script(&self, file: &str) -> tokio::process::Command {
        let interpreter = if file.ends_with(".py") { self.python() } else { self.node.clone() };
        let mut command = tokio::process::Command::from(isolated(interpreter));
        command.arg(file).current_dir(&self.folder).kill_on_drop(true);
        command.env("HOME", &self.folder).env("CONFORMANCE_PROGRAM", &self.program);
        command
    }
}

/// The machine's own Node if the official suite runs on it, or else conda-forge's.
fn node_22(folder: &Path) -> Result<PathBuf> {
    let prefix = folder.join("node");
    let installed = prefix.join("bin/node");
    for candidate in [Path::new("node"), &installed] {
        let ask = "parseInt(process.versions.node) < 22 ? process.exit(1) : process.execPath";
        if let Ok(answer) = Command::new(candidate).args(["--print", ask]).output()
            && answer.status.success()
        {
            return Ok(String::from_utf8(answer.stdout)?.trim_end().into());
        }
    }
    let create = "create --quiet --yes --channel conda-forge nodejs=22 --prefix".split(' ');
    project::run(Command::new("micromamba").args(create).arg(prefix).stdout(io::stderr()))
        .context("install Node 22 or later, or micromamba so that it can be fetched")?;
    Ok(installed)
}
