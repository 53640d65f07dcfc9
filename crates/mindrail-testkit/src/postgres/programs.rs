//! Finding and running PostgreSQL's programs.

use std::{
    env, fs, io,
    path::PathBuf,
    process::{Command, Stdio},
    sync::LazyLock,
};

/// What to tell someone whose machine has no PostgreSQL.
pub const HOW_TO_INSTALL: &str = "PostgreSQL 15 or later is not installed. Install it with \
    `apt-get install postgresql` or `brew install postgresql`, and put initdb on the PATH or name \
    its folder in POSTGRES_BIN.";

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let folders = match env::var_os("POSTGRES_BIN") {
        Some(named) => vec![named.into()],
        None => env::split_paths(&env::var_os("PATH")?).chain(newest_of_debian()).collect(),
    };
    let initdb = folders.iter().find_map(|folder| folder.join("initdb").canonicalize().ok())?;
    initdb.parent().map(Into::into)
});

/// Debian keeps the server's programs off the PATH, in a folder for each version.
fn newest_of_debian() -> Option<PathBuf> {
    let folders = fs::read_dir("/usr/lib/postgresql").ok()?.flatten().filter_map(|entry| {
        Some((entry.file_name().to_str()?.parse::<u32>().ok()?, entry.path().join("bin")))
    });
    folders.filter(|(_, folder)| folder.join("initdb").exists()).max().map(|(_, folder)| folder)
}

/// Whether this machine has PostgreSQL's server programs.
pub fn is_installed() -> bool {
    FOLDER.is_some()
}

/// The path of one of PostgreSQL's programs, such as `pgbench`.
pub fn program(name: &str) -> io::Result<PathBuf> {
    FOLDER.as_ref().map(|folder| folder.join(name)).ok_or_else(|| io::Error::other(HOW_TO_INSTALL))
}

/// One of those programs, deaf to the `PG` variables of whoever runs the tests.
pub(super) fn command(name: &str) -> io::Result<Command> {
    let mut command = Command::new(program(name)?);
    for (variable, _) in env::vars_os().filter(|(it, _)| it.as_encoded_bytes().starts_with(b"PG")) {
        command.env_remove(variable);
    }
    command.env("LC_ALL", "C");
    Ok(command)
}

/// What a command prints, trimmed. If it fails, the error holds its complaint.
pub(super) fn output(command: &mut Command) -> io::Result<String> {
    let output = command.stdin(Stdio::null()).output()?;
    if !output.status.success() {
        let (program, complaint) = (command.get_program(), String::from_utf8_lossy(&output.stderr));
        return Err(io::Error::other(format!("{} failed: {complaint}", program.display())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
