//! What the records that change have in common.

use mindrail_protocol::*;

use crate::fault::*;

pub(super) trait Revised {
    /// Counts one command's change. A rule calls it once for each record that it changes.
    fn revise(&mut self, now: Time);

    fn check_revision(&self, expected: Option<Revision>) -> Result<()>;
}

macro_rules! revised {
    ($($record:ty),+) => {$(
        impl Revised for $record {
            fn revise(&mut self, now: Time) {
                self.revision = self.revision.next();
                self.updated_at = now;
            }

            fn check_revision(&self, expected: Option<Revision>) -> Result<()> {
                check(&self.id, expected, self.revision)
            }
        }
    )+};
}

revised!(Agent, Goal, Lease, Session, Task);

fn check(id: &impl RecordId, expected: Option<Revision>, actual: Revision) -> Result<()> {
    match expected {
        Some(expected) if expected != actual => Err(refuse_with(
            ErrorCode::RevisionMismatch,
            format!("{id} is at revision {actual}, not {expected}. Read it again, then decide."),
            Details::Revision { expected, actual },
        )),
        _ => Ok(()),
    }
}
