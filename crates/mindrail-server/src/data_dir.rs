//! Finding the data directory, and taking it over.

use std::{fs::File, path::PathBuf};

use clap::Args;
use mindrail_cli::{DataDir, DataDirError};

use crate::process;

#[derive(Args)]
pub(crate) struct DataDirOption {
    /// Where the server keeps its data [default: mindrail in your data directory]
    #[arg(long, env = "MINDRAIL_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

impl DataDirOption {
    pub(crate) fn locate(&self) -> Result<DataDir, DataDirError> {
        DataDir::locate(self.data_dir.clone())
    }

    /// Creates the directory if need be, and locks it until the file is dropped.
    pub(crate) fn occupy(&self) -> Result<(DataDir, File), DataDirError> {
        let data_dir = self.create()?;
        let lock = data_dir.lock()?;
        Ok((data_dir, lock))
    }

    /// Creates the directory if need be.
    pub(crate) fn create(&self) -> Result<DataDir, DataDirError> {
        process::create_files_privately();
        let data_dir = self.locate()?;
        data_dir.create()?;
        // An empty directory was made for this; one with other files keeps its mode. A mounted
        // volume may refuse the change, and the files in it are private all the same.
        if data_dir.path().read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            let _ = process::make_private(data_dir.path());
        }
        Ok(data_dir)
    }
}
