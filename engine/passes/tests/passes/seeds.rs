//! Chooses the cases of random tests, here and in the tests of the command.

/// The seeds of random cases: the first `usual` ones, or the range in `SEEDS`.
pub(crate) fn seeds(usual: u64) -> std::ops::Range<u64> {
    let chosen = std::env::var("SEEDS").ok().and_then(|range| {
        let (start, end) = range.split_once("..")?;
        Some(start.parse().ok()?..end.parse().ok()?)
    });
    chosen.unwrap_or(0..usual)
}
