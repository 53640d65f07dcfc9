//! The table of results.

use std::{fmt, time::Duration};

use anyhow::{Result, anyhow, ensure};

/// Generous, so that a loaded machine passes and a hang still fails.
const PATIENCE: Duration = Duration::from_secs(600);

/// The error of a check that needs something which the deployment or the tokens lack.
#[derive(Debug)]
pub(super) struct Lacks(pub(super) String);

impl fmt::Display for Lacks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "needs {}", self.0)
    }
}

impl std::error::Error for Lacks {}

/// Prints a row as each check ends.
#[derive(Default)]
pub(super) struct Report {
    only: Option<String>,
    may_skip: bool,
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Report {
    pub(super) fn new(only: Option<String>, may_skip: bool) -> Self {
        println!("{:<6}  {:<62}  Notes", "Result", "Check");
        Self { only, may_skip, ..Self::default() }
    }

    /// Runs a check, which returns a note on what it saw.
    pub(super) async fn check(
        &mut self,
        name: impl AsRef<str>,
        check: impl Future<Output = Result<String>>,
    ) {
        let name = name.as_ref();
        if self.only.as_ref().is_some_and(|only| !name.contains(only)) {
            return;
        }
        let outcome = tokio::time::timeout(PATIENCE, check).await;
        let (count, verdict, note) = match outcome.unwrap_or_else(|_| Err(anyhow!("it hung"))) {
            Ok(note) => (&mut self.passed, "ok", note),
            Err(why) if self.may_skip && why.is::<Lacks>() => {
                (&mut self.skipped, "skip", why.root_cause().to_string())
            }
            Err(why) => (&mut self.failed, "FAIL", format!("{why:#}")),
        };
        *count += 1;
        // A note may repeat what a server said, which must not steer the terminal.
        let note = note.replace(|it: char| it.is_control() && it != '\n', "\u{fffd}");
        println!("{verdict:<6}  {name:<62}  {}", note.replace('\n', "\n          "));
    }

    pub(super) fn finish(self) -> Result<()> {
        let Self { passed, failed, skipped, .. } = self;
        println!("\nconformance: {passed} passed, {failed} failed, {skipped} skipped");
        ensure!(failed == 0, "the conformance run failed");
        ensure!(passed > 0, "no check ran");
        Ok(())
    }
}
