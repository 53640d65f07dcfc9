//! What can go wrong between here and the database, in words that are safe to log.

use std::{error::Error, time::Duration};

use mindrail_domain::StoreError;
use tokio_postgres::error::SqlState;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("{}", describe(.0))]
    Driver(tokio_postgres::Error),
    #[error("the database did not answer within {0:?}")]
    Silent(Duration),
    #[error("the connection to the database was lost")]
    Lost,
    #[error("its schema is that of a newer release of MindRail")]
    Newer,
    #[error("{0}")]
    Unfit(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Failure {
    pub(super) fn is(&self, state: &SqlState) -> bool {
        matches!(self, Self::Driver(error) if error.code() == Some(state))
    }
}

// The driver's error is not made a source: its details can quote stored text.
impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Driver(error)
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        if failure.is(&SqlState::DATA_CORRUPTED) || failure.is(&SqlState::INDEX_CORRUPTED) {
            Self::Corrupt(failure.to_string())
        } else {
            Self::Unavailable(failure.to_string().into())
        }
    }
}

fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(said), _) => format!("{} (SQLSTATE {})", said.message(), said.code().code()),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
