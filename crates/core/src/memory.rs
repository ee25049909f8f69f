//! An amount of memory, and how much of it a job may take.

use std::path::Path;
use std::sync::LazyLock;

use crate::{Error, Result};

const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];

/// A budget of memory.
///
/// ```
/// use schuss_core::Memory;
///
/// assert_eq!("1.5GiB".parse::<Memory>()?, Memory::mebibytes(1536));
/// assert_eq!(Memory::mebibytes(1536).to_string(), "1.5GiB");
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Memory(usize);

impl Memory {
    /// The least budget, which reading a few megabytes at a time needs.
    pub const LEAST: Self = Self(16 << 20);

    /// So many bytes, or the [least](Self::LEAST) budget if that is more.
    pub fn new(bytes: usize) -> Self {
        Self(bytes).max(Self::LEAST)
    }

    /// So many MiB, or the [least](Self::LEAST) budget if that is more.
    pub fn mebibytes(count: usize) -> Self {
        Self::new(count.saturating_mul(1 << 20))
    }

    /// Its size.
    pub fn bytes(self) -> usize {
        self.0
    }
}

/// Two thirds of what the machine, its container and `ulimit` allow. What happens to be free does
/// not count, so that a run repeats exactly.
impl Default for Memory {
    fn default() -> Self {
        const ASSUMED: usize = 8 << 30;
        static ALLOWED: LazyLock<usize> = LazyLock::new(|| {
            limits(Path::new("/")).fold(schuss_kernels::allocator::installed_memory().unwrap_or(ASSUMED), usize::min)
        });
        Self::new(*ALLOWED / 3 * 2)
    }
}

/// The limits that Linux puts on this process: those of its control groups and of each above them, and its own.
fn limits(root: &Path) -> impl Iterator<Item = usize> {
    let read = |path: &Path| std::fs::read_to_string(root.join(path)).unwrap_or_default();
    let mut written = Vec::new();
    for line in read("proc/self/cgroup".as_ref()).lines() {
        let (folder, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, kinds, group] if kinds.contains("memory") => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        written.extend(groups.map(|group| read(&Path::new(folder).join(group).join(file))));
    }
    let own = read("proc/self/limits".as_ref());
    let own = own.lines().filter(|line| line.starts_with("Max address space") || line.starts_with("Max data size"));
    written.extend(own.filter_map(|line| line.split_whitespace().nth(3)).map(str::to_owned));
    written.into_iter().filter_map(|limit| limit.trim().parse().ok())
}

/// Reads `512MiB`, `1.5GB`, `2G` (which is GiB) or a number of bytes.
impl std::str::FromStr for Memory {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let factor = match unit.trim().to_lowercase().as_bytes() {
            [] | [b'b'] => Some(1.0),
            [prefix, rest @ ..] => {
                let power = b"kmgt".iter().position(|known| known == prefix);
                let base = [(&b""[..], 1024.0_f64), (b"i", 1024.0), (b"ib", 1024.0), (b"b", 1000.0)];
                let base = base.into_iter().find(|(ending, _)| *ending == rest);
                power.zip(base).map(|(power, (_, base))| base.powi(power as i32 + 1))
            }
        };
        match number.trim().parse::<f64>().ok().zip(factor).map(|(number, factor)| number * factor) {
            Some(bytes) if bytes >= Self::LEAST.0 as f64 => Ok(Self(bytes as usize)),
            Some(_) => Err(Error::usage(format!("the memory must be at least {}, but it is {text:?}", Self::LEAST))),
            None => Err(Error::usage(format!("{text:?} is no amount of memory, as 512MiB and 4GB are"))),
        }
    }
}

/// Prints what [`parse`](str::parse) takes, rounded up.
impl std::fmt::Display for Memory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let power = (self.0.ilog2() as usize / 10).min(UNITS.len() - 1);
        let amount = self.0 as f64 / 1024.0_f64.powi(power as i32);
        let steps = if amount < 10.0 { 10.0 } else { 1.0 };
        write!(f, "{}{}", (amount * steps).ceil() / steps, UNITS[power])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_in_binary_and_decimal_units() {
        let bytes = |text: &str| text.parse::<Memory>().ok().map(Memory::bytes);
        assert_eq!(["512MiB", "512m", " 512 Mi", "536870912"].map(bytes), [Some(512 << 20); 4]);
        assert_eq!(bytes("1.5GB"), Some(1_500_000_000));
        assert_eq!(["512", "", "-1G", "lots", "4 parsecs", "NaN", "1Gé"].map(bytes), [None; 7]);
        assert_eq!(Memory::new((1 << 30) + 1).to_string(), "1.1GiB");
    }

    #[test]
    fn the_tightest_limit_counts_wherever_it_is_set() {
        let root = tempfile::tempdir().unwrap();
        let least_after = |path: &str, text: &str| {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
            limits(root.path()).min()
        };
        assert_eq!(least_after("proc/self/cgroup", "4:memory:/docker/a1\n0::/pod/box\n"), None);
        assert_eq!(least_after("sys/fs/cgroup/pod/box/memory.max", "max\n"), None);
        assert_eq!(least_after("sys/fs/cgroup/pod/memory.max", "900\n"), Some(900));
        // A container sees its own group as the root.
        assert_eq!(least_after("sys/fs/cgroup/memory/memory.limit_in_bytes", "800\n"), Some(800));
        let own = "Max data size  unlimited  unlimited  bytes\nMax address space  700  unlimited  bytes\n";
        assert_eq!(least_after("proc/self/limits", own), Some(700));
    }
}
