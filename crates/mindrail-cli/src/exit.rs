//! How a failure ends the program.

use std::process::ExitCode;

use mindrail_client::ClientError;

use crate::output::{self, ClosedPipe};

/// The server is missing, overloaded or silent: the same command may work later.
const UNAVAILABLE: u8 = 3;
/// What a shell reports for a program that SIGPIPE ended.
const CLOSED_PIPE: u8 = 141;

/// Says on standard error what went wrong, and picks the exit code.
pub(crate) fn report(error: &anyhow::Error) -> ExitCode {
    if error.is::<ClosedPipe>() {
        return CLOSED_PIPE.into();
    }
    output::note(format!("error: {error:#}"));
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<ClientError>());
    if causes.any(ClientError::is_transient) { UNAVAILABLE.into() } else { ExitCode::FAILURE }
}
