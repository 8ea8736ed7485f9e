//! Which origins a `net:` permission reaches, and which addresses are public.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

/// The argument of `net:`: `*`, or `[SCHEME://]HOST[:PORT]`.
///
/// A `*` label in the host stands for one label, and a `*` port for any port. With no scheme, both HTTP and
/// HTTPS match, on any port unless one is given.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct OriginPattern {
    scheme: Option<Scheme>,
    host: String,
    /// `None` is any port.
    port: Option<u16>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Scheme {
    Http,
    Https,
}

impl Scheme {
    fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "http" | "ws" => Some(Self::Http),
            "https" | "wss" => Some(Self::Https),
            _ => None,
        }
    }

    fn default_port(self) -> u16 {
        match self {
            Self::Http => 80,
            Self::Https => 443,
        }
    }
}

const ANY_HOST: &str = "*";

impl OriginPattern {
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let (scheme, authority) = match text.split_once("://") {
            Some((name, rest)) => {
                (Some(Scheme::named(name).ok_or("the scheme must be http or https")?), rest)
            }
            None => (None, text),
        };
        let authority = authority.strip_suffix('/').unwrap_or(authority);
        if authority.contains(['/', '?', '#', '@']) {
            return Err("an origin has no path, query or user name");
        }
        let (host, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((host, "*")) => (host, None),
            Some((host, port)) => (host, Some(port.parse().map_err(|_| "the port must be a number or `*`")?)),
            None => (authority, scheme.map(Scheme::default_port)),
        };
        let host = Host::parse(host).ok().and_then(|host| without_root(&host.to_string()));
        let host = host.ok_or("the host is not a valid name or address")?;
        if host.split('.').any(|label| label != "*" && label.contains('*')) {
            return Err("`*` stands for a whole label of the host");
        }
        Ok(Self { scheme, host, port })
    }

    /// The pattern for exactly the origin of `url`, if that is an HTTP or WebSocket address.
    pub fn of(url: &Url) -> Option<Self> {
        let host = without_root(url.host_str().filter(|host| !host.contains('*'))?)?;
        Some(Self { scheme: Some(Scheme::named(url.scheme())?), host, port: url.port_or_known_default() })
    }

    /// Whether the host is spelled out. Only such a pattern reaches a private address.
    pub(crate) fn names_its_host(&self) -> bool {
        !self.host.contains('*')
    }

    pub(crate) fn is_any_host(&self) -> bool {
        self.host == ANY_HOST
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        (self.scheme.is_none() || self.scheme == other.scheme)
            && (self.port.is_none() || self.port == other.port)
            && self.covers_host(other)
    }

    fn covers_host(&self, other: &Self) -> bool {
        if self.host == other.host {
            return true;
        }
        if other.is_private() {
            return false;
        }
        let (ours, theirs) = (self.host.split('.'), other.host.split('.'));
        self.is_any_host()
            || ours.clone().count() == theirs.clone().count()
                && ours.zip(theirs).all(|(ours, theirs)| ours == "*" || ours == theirs)
    }

    /// Whether the host is private on its face, before any name is looked up.
    pub(crate) fn is_private(&self) -> bool {
        match self.host.trim_matches(['[', ']']).parse() {
            Ok(address) => !is_public_address(address),
            Err(_) => self.host == "localhost" || self.host.ends_with(".localhost"),
        }
    }
}

/// A name may end with one dot. With more it names nothing, and without them it might read as an address.
fn without_root(host: &str) -> Option<String> {
    let host = host.strip_suffix('.').unwrap_or(host);
    (!host.is_empty() && !host.ends_with('.')).then(|| host.to_owned())
}

impl fmt::Display for OriginPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scheme {
            Some(Scheme::Http) => f.write_str("http://")?,
            Some(Scheme::Https) => f.write_str("https://")?,
            None => {}
        }
        f.write_str(&self.host)?;
        match self.port {
            port if port == self.scheme.map(Scheme::default_port) => Ok(()),
            Some(port) => write!(f, ":{port}"),
            None => f.write_str(":*"),
        }
    }
}

/// Whether `address` is on the open internet: not loopback, private, link-local, shared or reserved.
pub fn is_public_address(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let reserved = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    !(reserved
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let carried = |high: u16, low: u16| is_public_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        // IPv4-mapped, NAT64 and 6to4 addresses lead to the IPv4 address that they carry.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => carried(high, low),
        // Teredo and documentation.
        [0x2001, 0 | 0xdb8, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}
