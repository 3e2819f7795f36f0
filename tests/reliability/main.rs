//! What `docs/reliability.md` promises. This program stands between the engine and the system, so most tests run in a
//! process of their own.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each test runs only the JIT code that it spells out")]

mod cache;
mod callbacks;
mod forks;
#[allow(dead_code, reason = "the tests of the API use the rest")]
#[path = "../api/harness.rs"]
mod harness;
mod leaks;
mod loader;
mod plugin;
mod policies;
#[path = "../../runtime/tests/runtime/process.rs"]
mod process;
mod shortages;
mod signals;
mod stress;
mod system;

/// A number that the environment can raise, for a longer run than CI has time for.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |number| number.parse().unwrap())
}
