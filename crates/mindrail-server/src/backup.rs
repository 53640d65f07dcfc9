//! `mindrail backup` and `mindrail restore`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use mindrail_store::SqliteStore;

use crate::{
    data_dir::DataDirOption,
    process, replica, say,
    storage::{DATABASE_URL, sqlite_files},
};

#[derive(Args)]
struct Format {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Format {
    fn tell(&self, backup: &Path, database: &Path, sentence: String) {
        let (backup, database) = (backup.to_string_lossy(), database.to_string_lossy());
        let object = serde_json::json!({ "backup": backup, "database": database });
        say(if self.json { object.to_string() } else { sentence });
    }
}

#[derive(Args)]
pub(crate) struct Backup {
    /// The file to write, which must not exist
    file: PathBuf,
    #[command(flatten)]
    place: DataDirOption,
    #[command(flatten)]
    format: Format,
}

impl Backup {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        process::create_files_privately();
        let data_dir = self.place.locate()?;
        // A SQLite file may be left from before the move, and its copy would pass for a backup.
        ensure!(
            replica::noted_database(&data_dir).is_none() && !is_postgres_chosen(),
            "the state is in PostgreSQL; back it up with `pg_dump --schema mindrail`"
        );
        let [database, ..] = sqlite_files(&data_dir);
        let (source, target) = (database.display(), self.file.display());
        ensure!(
            database.try_exists().with_context(|| format!("cannot read {source}"))?,
            "there is no database in {}; pass the server's --data-dir",
            data_dir.path().display()
        );
        SqliteStore::backup(&database, &self.file)?;
        self.format.tell(&self.file, &database, format!("Backed up {source} to {target}"));
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct Restore {
    /// A file that `mindrail backup` wrote
    file: PathBuf,
    #[command(flatten)]
    place: DataDirOption,
    #[command(flatten)]
    format: Format,
}

impl Restore {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let source = self.file.display();
        ensure!(
            !is_postgres_chosen(),
            "{DATABASE_URL} is set, and this restores only SQLite; use `pg_restore`, or unset it"
        );
        let (data_dir, _lock) = self.place.occupy()?;
        let files = sqlite_files(&data_dir);
        // SQLite would apply another database's write-ahead log to the restored one.
        for file in &files {
            ensure!(
                !file.exists(),
                "{} already exists; move the directory aside, or pass a new --data-dir",
                file.display()
            );
        }
        SqliteStore::backup(&self.file, &files[0])
            .with_context(|| format!("cannot restore {source}"))?;
        let sentence = format!("Restored {source} into {}", data_dir.path().display());
        self.format.tell(&self.file, &files[0], sentence);
        Ok(())
    }
}

fn is_postgres_chosen() -> bool {
    std::env::var_os(DATABASE_URL).is_some()
}
