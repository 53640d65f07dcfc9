//! A TOML or JSON file, and mistakes in it.

use std::{fmt, io::Read, marker::PhantomData};

use serde::de::{DeserializeOwned, DeserializeSeed};
use serde_path_to_error::{Deserializer as Tracked, Segment, Track};

use crate::seek::{Seek, Step};

/// The size of the largest file that is read.
pub const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_CAUSE_LENGTH: usize = 500;

/// What is wrong with a file, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Mistake {
    /// The file's name.
    pub file: String,
    /// The line, from 1, unless the mistake concerns the whole file.
    pub line: Option<usize>,
    /// The cause.
    pub cause: String,
}

impl Mistake {
    fn new(file: &str, line: Option<usize>, cause: impl fmt::Display) -> Self {
        // Parsers quote the offending text, however long it is.
        let mut cause = cause.to_string();
        if let Some((cut, _)) = cause.char_indices().nth(MAX_CAUSE_LENGTH) {
            cause.replace_range(cut.., "…");
        }
        Self { file: file.into(), line, cause }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

/// A file's text, with LF at the end of its lines.
///
/// It is JSON if its name ends in `.json` or its text starts with `{`, and else TOML.
#[derive(Debug, Clone)]
pub struct Document {
    name: String,
    text: String,
}

impl Document {
    /// Reads UTF-8, or UTF-16 with a byte order mark. `name` is what mistakes call the file.
    pub fn decode(name: &str, file: impl Read) -> Result<Self, Mistake> {
        let mut bytes = Vec::new();
        let size = file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
        if size.map_err(|cause| Mistake::new(name, None, cause))? as u64 > MAX_FILE_BYTES {
            let cause = format!("is larger than {} MiB", MAX_FILE_BYTES >> 20);
            return Err(Mistake::new(name, None, cause));
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let document = Self { name: name.into(), text: text.replace("\r\n", "\n") };
        let unreadable = if is_malformed { char::REPLACEMENT_CHARACTER } else { '\0' };
        match document.text.find(unreadable) {
            Some(offset) => {
                let cause = "this is not UTF-8 text; save the file as UTF-8";
                Err(Mistake::new(name, Some(document.line_of(offset)), cause))
            }
            None => Ok(document),
        }
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, Mistake> {
        self.read(PhantomData)
    }

    /// A mistake on the line of the value at `path`.
    pub(crate) fn mistake(&self, path: &[Step], cause: impl fmt::Display) -> Mistake {
        Mistake::new(&self.name, self.line_at(path), cause)
    }

    pub(crate) fn line_at(&self, path: &[Step]) -> Option<usize> {
        self.read(Seek(path)).err()?.line
    }

    fn read<'de, S: DeserializeSeed<'de>>(&'de self, seed: S) -> Result<S::Value, Mistake> {
        let mut track = Track::new();
        let read = if self.name.ends_with(".json") || self.text.trim_start().starts_with('{') {
            self.read_json(seed, &mut track)
        } else {
            self.read_toml(seed, &mut track)
        };
        read.map_err(|(line, message)| {
            let cause = match track.path().iter().rev().find_map(field_name) {
                Some(field) if !message.starts_with("unknown field") => {
                    format!("{field}: {message}")
                }
                _ => message,
            };
            Mistake::new(&self.name, Some(line), cause)
        })
    }

    fn read_toml<'de, S: DeserializeSeed<'de>>(
        &'de self,
        seed: S,
        track: &mut Track,
    ) -> Result<S::Value, (usize, String)> {
        let line = |error: &toml::de::Error| error.span().map_or(1, |at| self.line_of(at.start));
        let toml = toml::Deserializer::parse(&self.text)
            .map_err(|error| self.bad_syntax("TOML", line(&error), error.message()))?;
        (seed.deserialize(Tracked::new(toml, track)))
            .map_err(|error| (line(&error), error.message().to_owned()))
    }

    fn read_json<'de, S: DeserializeSeed<'de>>(
        &'de self,
        seed: S,
        track: &mut Track,
    ) -> Result<S::Value, (usize, String)> {
        let mut json = serde_json::Deserializer::from_str(&self.text);
        let value = seed.deserialize(Tracked::new(&mut json, track));
        value.and_then(|value| json.end().map(|()| value)).map_err(|error| {
            let message = error.to_string();
            let position = format!(" at line {} column {}", error.line(), error.column());
            let (line, message) = (error.line().max(1), message.trim_end_matches(&position));
            if error.is_data() {
                (line, message.into())
            } else {
                self.bad_syntax("JSON", line, message)
            }
        })
    }

    /// Quotes the line with escapes, since its fault is often a character that cannot be seen.
    fn bad_syntax(&self, format: &str, line: usize, message: &str) -> (usize, String) {
        let text = self.text.lines().nth(line - 1).unwrap_or_default();
        let start: String = text.trim_ascii().chars().take(60).collect();
        (line, format!("not valid {format} ({message}): {start:?}"))
    }

    fn line_of(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
    }
}

fn field_name(segment: &Segment) -> Option<&str> {
    match segment {
        Segment::Map { key } => Some(key),
        _ => None,
    }
}
