//! The official SDKs, and the ways in which each can connect.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Era {
    Handshake,
    Modern,
}

impl Era {
    pub(super) const BOTH: [Self; 2] = [Self::Handshake, Self::Modern];

    /// The revision of MCP that the pinned clients settle on.
    pub(super) fn revision(self) -> &'static str {
        match self {
            Self::Handshake => "2025-11-25",
            Self::Modern => "2026-07-28",
        }
    }
}

/// One SDK, in one era, over one link.
#[derive(Clone, Copy)]
pub(super) struct Sdk {
    /// The last part of its package's name.
    package: &'static str,
    pub(super) era: Era,
    link: &'static str,
}

pub(super) const OVER_HTTP: [Sdk; 5] = [
    Sdk { package: "sdk", era: Era::Handshake, link: "http" },
    Sdk { package: "client", era: Era::Handshake, link: "http" },
    Sdk { package: "client", era: Era::Modern, link: "http" },
    Sdk { package: "mcp", era: Era::Handshake, link: "http" },
    Sdk { package: "mcp", era: Era::Modern, link: "http" },
];

/// The TypeScript clients, over HTTP.
pub(super) const TYPESCRIPT: [Sdk; 3] = [OVER_HTTP[0], OVER_HTTP[1], OVER_HTTP[2]];

pub(super) fn all() -> impl Iterator<Item = Sdk> {
    OVER_HTTP.into_iter().chain(OVER_HTTP.map(|sdk| Sdk { link: "stdio", ..sdk }))
}

impl Sdk {
    pub(super) fn is_bridged(self) -> bool {
        self.link == "stdio"
    }

    /// The script that relays calls to it, and that script's arguments.
    pub(super) fn relay(self) -> (&'static str, [&'static str; 3]) {
        let era = if self.era == Era::Modern { "modern" } else { "handshake" };
        let file = if self.package == "mcp" { "relay.py" } else { "relay.mjs" };
        (file, [self.package, era, self.link])
    }
}

impl fmt::Display for Sdk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let language = if self.package == "mcp" { "Python" } else { "TypeScript" };
        write!(f, "{language} {}, {}, {}", self.package, self.era.revision(), self.link)
    }
}
