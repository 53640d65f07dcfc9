//! The server's own two tokens. They have no flags, since any user can read a command line.

use std::env;

use anyhow::ensure;
use mindrail_application::Secret;
use mindrail_cli::DataDir;

use crate::process;

const MIN_LENGTH: usize = 32;

pub(crate) const HELP: &str = "\
Variables without a flag, each of 32 characters or more:
  MINDRAIL_ADMIN_TOKEN    The admin credential [default: admin.token in the data directory]
  MINDRAIL_METRICS_TOKEN  A token that may read /metrics and nothing else";

pub(crate) struct Credentials {
    pub(crate) admin: Secret,
    pub(crate) is_admin_stored: bool,
    pub(crate) metrics: Option<Secret>,
}

impl Credentials {
    /// Reads the variables, and else the admin's file, which is made if it is missing.
    pub(crate) fn load(data_dir: &DataDir) -> anyhow::Result<Self> {
        let metrics = from_variable("MINDRAIL_METRICS_TOKEN")?;
        if let Some(admin) = from_variable("MINDRAIL_ADMIN_TOKEN")? {
            return Ok(Self { admin, is_admin_stored: false, metrics });
        }
        let (admin, path) = (data_dir.ensure_admin_token()?, data_dir.admin_token_path());
        check(
            &admin,
            &format!("the token in {}", path.display()),
            "delete the file to get a new one",
        )?;
        process::make_private(&path)?;
        Ok(Self { admin, is_admin_stored: true, metrics })
    }
}

fn from_variable(name: &str) -> anyhow::Result<Option<Secret>> {
    let Some(value) = env::var_os(name) else { return Ok(None) };
    // A value that comes from a file usually ends in a newline.
    let token = value.to_string_lossy().trim().into();
    check(&token, name, "set it to the output of `openssl rand -hex 32`, or unset it")?;
    Ok(Some(token))
}

fn check(token: &Secret, source: &str, advice: &str) -> anyhow::Result<()> {
    let text = token.expose();
    ensure!(
        text.len() >= MIN_LENGTH,
        "{source} must have {MIN_LENGTH} characters or more; {advice}"
    );
    let fits_a_header = text.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(fits_a_header, "{source} must be visible ASCII, with no spaces; {advice}");
    // The gate refuses this form, so nobody could ever present it.
    let is_placeholder = text.starts_with("${") && text.ends_with('}');
    ensure!(!is_placeholder, "{source} is a placeholder that was not expanded; {advice}");
    Ok(())
}
