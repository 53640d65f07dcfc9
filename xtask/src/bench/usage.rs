//! What Linux says of the machine and of a process.

use std::{fs, time::Duration};

use anyhow::{Context, Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// `/proc` counts CPU time in hundredths of a second.
const TICK: Duration = Duration::from_millis(10);

fn field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file).with_context(|| format!("reading {file}"))?;
    let line = text.lines().find_map(|line| line.strip_prefix(name));
    let value = line.with_context(|| format!("{file} has no {name}"))?;
    Ok(value.trim_start_matches([' ', '\t', ':']).to_owned())
}

pub(super) fn machine() -> Result<String> {
    let processor = field("/proc/cpuinfo", "model name").unwrap_or_default();
    Ok(format!("{} cores, {processor}", std::thread::available_parallelism()?))
}

/// The CPU time that all processes and the kernel have used.
pub(super) fn machine_cpu() -> Result<Duration> {
    let ticks = field("/proc/stat", "cpu ")?;
    let ticks: Vec<u64> = ticks.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    // User, nice, system, and the two kinds of interrupt; not idle or waiting for the disk.
    let busy: u64 = [0, 1, 2, 5, 6].iter().filter_map(|column| ticks.get(*column)).sum();
    Ok(TICK.mul_f64(busy as f64))
}

/// The CPU time that one process has used.
pub(super) fn process_cpu(pid: u32) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks: u32 = after_name.skip(11).take(2).map(str::parse::<u32>).sum::<Result<_, _>>()?;
    Ok(TICK * ticks)
}

/// A process's resident memory.
pub(super) fn memory(pid: u32) -> Result<String> {
    let kibibytes: f64 =
        field(&format!("/proc/{pid}/status"), "VmRSS")?.trim_end_matches(" kB").parse()?;
    Ok(format!("{:.0} MB", kibibytes * 1024.0 / 1e6))
}

/// Both stores live in the temporary directory, and in memory a sync would cost nothing.
pub(super) fn check_real_disk() -> Result<()> {
    const TMPFS: i128 = 0x0102_1994;
    let directory = std::env::temp_dir();
    let is_memory = i128::from(rustix::fs::statfs(&directory)?.f_type) == TMPFS;
    ensure!(!is_memory, "{} is in memory; set TMPDIR to a folder on a disk", directory.display());
    Ok(())
}

pub(super) fn allow_many_connections() -> Result<()> {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    Ok(setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?)
}
