//! A program and its arguments.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::Error;

/// A program and its arguments. No shell reads them.
#[derive(Debug, Clone)]
pub struct Program {
    /// Where it is. The path is absolute, because children start in other directories.
    pub path: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
}

impl Program {
    /// Finds `name` as a shell would, and checks what can be checked without starting it.
    pub fn find(name: &OsStr, arguments: &[OsString]) -> Result<Self, Error> {
        let refuse = |cause| Error::CannotStart { program: name.into(), cause };
        let path = which::which(name).map_err(|_| refuse(why_not_found(name.as_ref())))?;
        let path = std::path::absolute(path).map_err(|cause| refuse(cause.to_string()))?;
        match script_fault(&path) {
            Some(cause) => Err(refuse(cause)),
            None => Ok(Self { path, arguments: arguments.to_vec() }),
        }
    }
}

fn why_not_found(name: &Path) -> String {
    let is_path = name.as_os_str().as_bytes().contains(&b'/');
    match (is_path, name.is_file()) {
        (true, true) => "it is not executable; `chmod +x` it".into(),
        (true, false) => "there is no such file".into(),
        (false, true) => format!("it is not in PATH; write ./{}", name.display()),
        (false, false) => "it is not in PATH".into(),
    }
}

/// Why the system would refuse to start the script at `path`, if it is a script.
fn script_fault(path: &Path) -> Option<String> {
    let mut head = Vec::new();
    File::open(path).ok()?.take(256).read_to_end(&mut head).ok()?;
    let Some(rest) = head.strip_prefix(b"#!") else {
        let fault = "a script must begin with a line such as #!/bin/sh, with no byte order mark";
        return (!head.contains(&0)).then(|| fault.into());
    };
    let line = rest.split(|byte| *byte == b'\n').next()?;
    if line.ends_with(b"\r") {
        return Some("it has Windows line endings; save it with LF".into());
    }
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let first = words.next()?;
    let through_env = words.next().filter(|word| first.ends_with(b"/env") && word[0] != b'-');
    let mut needed = [Some(first), through_env].into_iter().flatten().map(OsStr::from_bytes);
    let missing = needed.find(|interpreter| which::which(interpreter).is_err())?;
    Some(format!("its interpreter {} was not found", missing.display()))
}
