//! Instants.

use std::{fmt, ops::Add, str::FromStr, time::Duration};

use jiff::{
    Timestamp,
    fmt::{StdIoWrite, temporal::DateTimePrinter},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::{InvalidValue, inline_schema, parse_string};

/// An instant to the millisecond, written as RFC 3339 in UTC: `2027-01-02T15:04:05.000Z`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

/// A fixed width makes the text sort as the instants do.
const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(3));

impl Time {
    /// The instant that many milliseconds after the Unix epoch, or the last that can be written.
    pub fn from_millis(millis: u64) -> Self {
        Self(millis.min(Timestamp::MAX.as_second().unsigned_abs() * 1000))
    }

    /// Milliseconds since the Unix epoch.
    pub const fn as_millis(self) -> u64 {
        self.0
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub const fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0.cast_signed()).unwrap_or(Timestamp::MAX)
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        let millis = u64::try_from(duration.as_millis()).unwrap_or(u64::MAX);
        Self::from_millis(self.0.saturating_add(millis))
    }
}

impl From<std::time::SystemTime> for Time {
    fn from(time: std::time::SystemTime) -> Self {
        Self(0) + time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&PRINTER.timestamp_to_string(&self.timestamp()))
    }
}

impl FromStr for Time {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        // The parser also reads ISO 8601's shorter forms, and a leap second in any minute.
        let marks = [(4, b'-'), (10, b'T'), (13, b':'), (16, b':')];
        let is_rfc_3339 = marks.iter().all(|(at, mark)| text.as_bytes().get(*at) == Some(mark))
            && text.ends_with('Z')
            && !text.contains(',')
            && (text.get(17..19) != Some("60") || text.get(11..16) == Some("23:59"));
        let timestamp = text.parse::<Timestamp>().ok().filter(|_| is_rfc_3339);
        let millis = timestamp.and_then(|time| u64::try_from(time.as_millisecond()).ok());
        millis.map(Self::from_millis).ok_or_else(|| {
            InvalidValue::new(
                "must be an RFC 3339 time in UTC from 1970 to 9998, such as 2027-01-02T15:04:05Z",
            )
        })
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut text = [0; "0000-00-00T00:00:00.000Z".len()];
        let printed = PRINTER.print_timestamp(&self.timestamp(), StdIoWrite(&mut text[..]));
        printed.map_err(ser::Error::custom)?;
        serializer.serialize_str(str::from_utf8(&text).map_err(ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_string(deserializer)
    }
}

inline_schema!([] Time, { "type": "string", "format": "date-time" });
