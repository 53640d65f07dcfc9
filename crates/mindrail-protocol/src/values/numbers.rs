//! Whole numbers within a range.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, de};

use super::{InvalidValue, inline_schema};

/// A whole number from `MIN` to `MAX`, which is `DEFAULT` where it is left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Bounded<const MIN: u64, const MAX: u64, const DEFAULT: u64 = MIN>(u64);

impl<const MIN: u64, const MAX: u64, const DEFAULT: u64> Bounded<MIN, MAX, DEFAULT> {
    /// The smallest value.
    pub const MIN: Self = Self(MIN);
    /// The largest value.
    pub const MAX: Self = Self(MAX);

    /// Checks the range.
    pub fn new(number: u64) -> Result<Self, InvalidValue> {
        if (MIN..=MAX).contains(&number) { Ok(Self(number)) } else { Err(Self::rule()) }
    }

    /// The value in range that is nearest to `number`.
    pub fn clamped(number: u64) -> Self {
        Self(number.clamp(MIN, MAX))
    }

    /// The number.
    pub const fn get(self) -> u64 {
        self.0
    }

    /// The following value; the largest has none and stays.
    #[must_use]
    pub fn next(self) -> Self {
        Self::clamped(self.0 + 1)
    }

    fn rule() -> InvalidValue {
        InvalidValue(format!("must be a whole number from {MIN} to {MAX}"))
    }
}

impl<const MIN: u64, const MAX: u64, const DEFAULT: u64> Default for Bounded<MIN, MAX, DEFAULT> {
    fn default() -> Self {
        Self(DEFAULT)
    }
}

impl<const MIN: u64, const MAX: u64, const D: u64> fmt::Display for Bounded<MIN, MAX, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<const MIN: u64, const MAX: u64, const D: u64> FromStr for Bounded<MIN, MAX, D> {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        Self::new(text.parse().map_err(|_| Self::rule())?)
    }
}

impl<'de, const MIN: u64, const MAX: u64, const D: u64> Deserialize<'de> for Bounded<MIN, MAX, D> {
    fn deserialize<De: Deserializer<'de>>(deserializer: De) -> Result<Self, De::Error> {
        deserializer.deserialize_u64(WholeNumber { min: MIN, max: MAX }).map(Self)
    }
}

struct WholeNumber {
    min: u64,
    max: u64,
}

impl de::Visitor<'_> for WholeNumber {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a whole number from {} to {}", self.min, self.max)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<u64, E> {
        if (self.min..=self.max).contains(&number) {
            Ok(number)
        } else {
            Err(E::invalid_value(de::Unexpected::Unsigned(number), &self))
        }
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<u64, E> {
        match u64::try_from(number) {
            Ok(number) => self.visit_u64(number),
            Err(_) => Err(E::invalid_value(de::Unexpected::Signed(number), &self)),
        }
    }

    // JSON Schema counts 2.0 as an integer, and some hosts write every number that way.
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<u64, E> {
        if number.fract() == 0.0 && (self.min as f64..=self.max as f64).contains(&number) {
            Ok(number as u64)
        } else {
            Err(E::invalid_value(de::Unexpected::Float(number), &self))
        }
    }
}

inline_schema!(
    [const MIN: u64, const MAX: u64, const D: u64] Bounded<MIN, MAX, D>,
    { "type": "integer", "minimum": MIN, "maximum": MAX }
);

/// The largest integer that every JSON reader holds exactly.
pub const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// How many commands have changed a record, its creation included.
pub type Revision = Bounded<1, MAX_SAFE_INTEGER>;
/// Rises by one with each new lease of a task.
pub type FencingToken = Bounded<1, MAX_SAFE_INTEGER>;
/// A size, or a place in a sequence.
pub type Count = Bounded<0, MAX_SAFE_INTEGER>;
/// The order in which tasks are handed out; 0 goes first.
pub type Priority = Bounded<0, 4, 2>;
/// How long a session's leases last without a sign of life.
pub type LeaseSeconds = Bounded<1, 86_400, 3600>;
/// How long a call may wait for its answer.
pub type WaitSeconds = Bounded<0, 50>;
/// How many items a page may hold.
pub type PageLimit = Bounded<1, 100, 20>;
/// How much of a task is done.
pub type Percent = Bounded<0, 100>;
