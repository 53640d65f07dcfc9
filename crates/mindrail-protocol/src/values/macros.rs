//! The serde and schema plumbing that the value types share.

use std::{fmt, marker::PhantomData, str::FromStr};

use serde::de::{Deserializer, Error, Visitor};

use super::InvalidValue;

/// Decodes a string through `FromStr`, without copying it first.
pub(crate) fn parse_string<'de, T, D>(deserializer: D) -> Result<T, D::Error>
where
    T: FromStr<Err = InvalidValue>,
    D: Deserializer<'de>,
{
    struct Parse<T>(PhantomData<T>);

    impl<T: FromStr<Err = InvalidValue>> Visitor<'_> for Parse<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }

    deserializer.deserialize_str(Parse(PhantomData))
}

/// Gives a type a JSON Schema that is written out wherever the type is used.
macro_rules! inline_schema {
    ([$($generics:tt)*] $type:ty, $schema:tt) => {
        impl<$($generics)*> schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}

/// Makes a type with `as_str` and `FromStr` a string in JSON and in text.
macro_rules! string_form {
    ([$($generics:tt)*] $type:ty, $schema:tt) => {
        impl<$($generics)*> std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl<$($generics)*> serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de, $($generics)*> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::values::parse_string(deserializer)
            }
        }

        $crate::values::inline_schema!([$($generics)*] $type, $schema);
    };
}

/// Declares a string newtype whose every value passes `$valid`.
macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $valid:path, $rule:expr, $schema:tt) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(smol_str::SmolStr);

        impl $name {
            /// The value as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }

            /// The value of a literal.
            ///
            /// # Panics
            /// If the literal is not valid; in a `const`, that is a compile error.
            pub const fn from_static(literal: &'static str) -> Self {
                assert!($valid(literal.as_bytes()), "invalid literal");
                Self(smol_str::SmolStr::new_static(literal))
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::InvalidValue;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                if $valid(text.as_bytes()) {
                    Ok(Self(text.into()))
                } else {
                    Err($crate::InvalidValue::new($rule))
                }
            }
        }

        $crate::values::string_form!([] $name, $schema);
    };
}

/// Declares an enum that is one of a fixed set of strings.
macro_rules! string_enum {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $name {
            /// Every value, in the order of declaration.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The value as the protocol spells it.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::InvalidValue;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text {
                    $($text => Ok(Self::$variant),)+
                    _ => Err($crate::InvalidValue::new(format!(
                        "must be one of: {}",
                        [$($text),+].join(", ")
                    ))),
                }
            }
        }

        $crate::values::string_form!([] $name, { "type": "string", "enum": [$($text),+] });
    };
}

/// Declares structs that are JSON objects with camel-case keys, leaving out absent fields.
///
/// `closed` ones are sent by callers and refuse unknown keys. `open` ones are sent by servers,
/// which may add fields without breaking older clients.
macro_rules! objects {
    (closed: $($rest:tt)*) => {
        $crate::values::objects!(#[serde(rename_all = "camelCase", deny_unknown_fields)]; $($rest)*);
    };
    (open: $($rest:tt)*) => {
        $crate::values::objects!(#[serde(rename_all = "camelCase")]; $($rest)*);
    };
    (#[$serde:meta]; $(
        $(#[$($meta:tt)*])* pub struct $name:ident $(<$param:ident>)? {
            $($(#[$($field_meta:tt)*])* pub $field:ident: $type:ty,)*
        }
    )*) => {$(
        #[serde_with::skip_serializing_none]
        #[derive(Debug, Clone, PartialEq, Eq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[$serde]
        $(#[$($meta)*])*
        pub struct $name $(<$param>)? {
            $($(#[$($field_meta)*])* pub $field: $type,)*
        }
    )*};
}

pub(crate) use {checked_string, inline_schema, objects, string_enum, string_form};
