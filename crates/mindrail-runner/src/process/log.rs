//! A child's output: on disk up to a limit, and its end in memory.

use std::{
    fs::{DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use mindrail_protocol::{Count, Evidence, Text};
use sha2::{Digest, Sha256};

/// A longer output keeps this much of its start and [`TAIL_BYTES`] of its end.
const HEAD_BYTES: u64 = 16 << 20;
const TAIL_BYTES: usize = 1 << 20;

pub(crate) struct Log {
    path: PathBuf,
    file: File,
    digest: Sha256,
    written: u64,
    received: u64,
    tail: Vec<u8>,
    fault: Option<io::Error>,
}

impl Log {
    /// A new file in `directory` whose name begins with `stem`. It replaces no earlier log.
    pub(crate) fn create(directory: &Path, stem: &str) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        let prefix = format!("{stem}-");
        let named = tempfile::Builder::new().prefix(&prefix).suffix(".log").tempfile_in(directory);
        let (file, path) = named?.keep()?;
        let digest = Sha256::new();
        Ok(Self { path, file, digest, written: 0, received: 0, tail: Vec::new(), fault: None })
    }

    /// Takes output in. A full disk is reported by [`close`](Self::close), so the child goes on.
    pub(crate) fn append(&mut self, output: &[u8]) {
        let room = HEAD_BYTES.saturating_sub(self.received).min(output.len() as u64);
        self.write(&output[..room as usize]);
        self.received += output.len() as u64;
        if self.tail.len() >= 2 * TAIL_BYTES {
            self.tail.drain(..self.tail.len() - TAIL_BYTES);
        }
        self.tail.extend_from_slice(output);
    }

    fn write(&mut self, bytes: &[u8]) {
        self.digest.update(bytes);
        self.written += bytes.len() as u64;
        if let Err(fault) = self.file.write_all(bytes) {
            self.fault.get_or_insert(fault);
        }
    }

    /// At most the last `length` characters, as text without a terminal's colour codes.
    pub(crate) fn end(&self, length: usize) -> String {
        let bytes = &self.tail[self.tail.len().saturating_sub(8 * length)..];
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(bytes)).to_string();
        let text = text.trim();
        text.chars().skip(text.chars().count().saturating_sub(length)).collect()
    }

    pub(crate) fn last_line(&self) -> String {
        self.end(200).rsplit(['\n', '\r']).next().unwrap_or_default().to_owned()
    }

    /// Finishes the file, and describes it.
    pub(crate) fn close(mut self) -> io::Result<Evidence> {
        let unwritten = self.received.saturating_sub(HEAD_BYTES);
        let kept = unwritten.min(TAIL_BYTES as u64);
        if kept < unwritten {
            self.write(format!("\n[{} bytes left out]\n", unwritten - kept).as_bytes());
        }
        let tail = std::mem::take(&mut self.tail);
        self.write(&tail[tail.len() - kept as usize..]);
        self.fault.map_or(Ok(()), Err)?;
        Ok(Evidence {
            uri: Text::clipped(&self.path.to_string_lossy()),
            media_type: Some(Text::clipped("text/plain")),
            sha256: Some(<[u8; 32]>::from(self.digest.finalize()).into()),
            size_bytes: Some(Count::clamped(self.written)),
        })
    }
}
