//! Free text of bounded length.

use std::str::FromStr;

use smol_str::SmolStr;

use super::{InvalidValue, string_form};

/// From 1 to `MAX` Unicode scalar values, none of them U+0000. It is never altered.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text<const MAX: usize>(SmolStr);

impl<const MAX: usize> Text<MAX> {
    /// The value as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Fits text that a program wrote: what is past the limit is cut, U+0000 becomes U+FFFD,
    /// and nothing becomes `-`. Parse a person's text instead, so that none of it is lost.
    pub fn clipped(text: &str) -> Self {
        text.parse().unwrap_or_else(|_| {
            let text = if text.is_empty() { "-" } else { text };
            let legal = |c| if c == '\0' { char::REPLACEMENT_CHARACTER } else { c };
            Self(text.chars().take(MAX).map(legal).collect())
        })
    }

    /// The same text under a limit that is no smaller.
    pub fn widen<const WIDER: usize>(self) -> Text<WIDER> {
        const { assert!(WIDER >= MAX) };
        Text(self.0)
    }
}

impl<const MAX: usize> FromStr for Text<MAX> {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        if text.is_empty() || (text.len() > MAX && text.chars().count() > MAX) {
            let length = text.chars().count();
            return Err(InvalidValue(format!("must be 1-{MAX} characters, not {length}")));
        }
        if text.contains('\0') {
            return Err(InvalidValue::new("must not contain U+0000"));
        }
        Ok(Self(text.into()))
    }
}

string_form!([const MAX: usize] Text<MAX>, { "type": "string", "minLength": 1, "maxLength": MAX });

/// A title or a display name.
pub type Title = Text<160>;
/// What a goal or a task is for.
pub type Objective = Text<8000>;
/// A checkpoint's account of the work, or a controller's note.
pub type Summary = Text<4000>;
/// A place in a list, as a page's `nextCursor` gave it.
pub type Cursor = Text<512>;
