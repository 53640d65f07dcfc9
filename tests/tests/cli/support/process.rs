//! Running a command to its end, in the background, or on a terminal.

use std::{
    fs::{self, File},
    io::Write,
    process::{Child, Command, Stdio},
};

use mindrail_testkit::wait_until;
use serde_json::Value;
use tempfile::TempDir;

pub(crate) trait Launch {
    /// Its standard output; it must succeed.
    fn ok(&mut self) -> String;
    /// The same with `--json`, parsed.
    fn json(&mut self) -> Value;
    /// Its standard error; it must exit with `code` and print no data.
    fn fails(&mut self, code: i32) -> String;
    fn start(&mut self) -> Running;
    /// Starts it on a pseudo-terminal of 80 columns and 24 rows.
    fn on_terminal(&mut self) -> Running;
}

impl Launch for Command {
    #[track_caller]
    fn ok(&mut self) -> String {
        let output = self.output().unwrap();
        assert!(output.status.success(), "{self:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn json(&mut self) -> Value {
        serde_json::from_str(&self.arg("--json").ok()).unwrap()
    }

    #[track_caller]
    fn fails(&mut self, code: i32) -> String {
        let output = self.output().unwrap();
        assert_eq!((output.status.code(), &*output.stdout), (Some(code), &[][..]), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    fn start(&mut self) -> Running {
        let files = tempfile::tempdir().unwrap();
        let file = |name| File::create(files.path().join(name)).unwrap();
        let child = self.stdin(Stdio::piped()).stdout(file("out")).stderr(file("err")).spawn();
        Running { child: child.unwrap(), files }
    }

    fn on_terminal(&mut self) -> Running {
        let words = [self.get_program()].into_iter().chain(self.get_args());
        let words: Vec<_> = words.map(|word| format!("'{}'", word.display())).collect();
        let line = format!("stty cols 80 rows 24; exec {}", words.join(" "));
        // util-linux's `script`, which passes on the command's input and its exit code.
        let mut script = Command::new("script");
        script
            .args(["--quiet", "--return", "--command", &line, "/dev/null"])
            .env("SHELL", "/bin/sh");
        for (name, value) in self.get_envs() {
            match value {
                Some(value) => script.env(name, value),
                None => script.env_remove(name),
            };
        }
        script.current_dir(self.get_current_dir().unwrap()).start()
    }
}

/// A command that is killed when this is dropped.
pub(crate) struct Running {
    child: Child,
    files: TempDir,
}

impl Running {
    /// Waits for `part` on standard output, and returns all of that so far.
    #[track_caller]
    pub(crate) fn shows(&self, part: &str) -> String {
        self.wait_for("out", part)
    }

    /// The same for standard error.
    #[track_caller]
    pub(crate) fn notes(&self, part: &str) -> String {
        self.wait_for("err", part)
    }

    /// Waits for a question, types `answer`, and waits for the end.
    pub(crate) fn answer(mut self, answer: &str) -> (i32, String) {
        self.shows("[y/N]");
        self.types(answer);
        self.end()
    }

    fn types(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// The exit code and standard output.
    pub(crate) fn end(&mut self) -> (i32, String) {
        let status = wait_until("the command ends", || self.child.try_wait().unwrap()).unwrap();
        (status.code().unwrap(), self.read("out"))
    }

    #[track_caller]
    fn wait_for(&self, file: &str, part: &str) -> String {
        let found = wait_until(part, || Some(self.read(file)).filter(|text| text.contains(part)));
        found.unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.read("out"), self.read("err")))
    }

    fn read(&self, file: &str) -> String {
        let bytes = fs::read(self.files.path().join(file)).unwrap();
        String::from_utf8_lossy(&bytes).replace("\r\n", "\n")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
