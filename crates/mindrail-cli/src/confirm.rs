//! Keeps an agent with a shell from using the stored admin token on itself by accident.

use std::io::{self, IsTerminal, Write};

use anyhow::ensure;

use crate::{
    connection::{Connection, Credential},
    output::{Screen, safe},
};

impl Connection {
    /// With the stored admin token, shows `details` and asks a person whether to do `action`.
    ///
    /// There is no flag to skip this, since an agent would pass it.
    pub(crate) fn confirm(
        &self,
        action: &str,
        details: impl FnOnce(&mut Screen),
    ) -> anyhow::Result<()> {
        if self.credential != Credential::StoredAdmin {
            return Ok(());
        }
        let (stdin, mut stderr) = (io::stdin(), io::stderr());
        ensure!(
            stdin.is_terminal() && stderr.is_terminal(),
            "to {action} with the stored admin token, a person must confirm on a terminal; a \
             script passes its own token in MINDRAIL_TOKEN"
        );
        let mut screen = Screen::on(&stderr);
        details(&mut screen);
        write!(stderr, "{}\nReally {}? [y/N] ", screen.into_text(), safe(action))?;
        let mut answer = String::new();
        stdin.read_line(&mut answer)?;
        let is_yes = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        ensure!(is_yes, "not confirmed; nothing was changed");
        Ok(())
    }
}
