//! Follows C++ lambdas from one version of a module to another.
//!
//! Their names only count them, so one that is inserted takes the name of the next. A lambda is therefore found by its
//! body, or else by its place between those that were. All that is instantiated for it has its number too.

use std::collections::BTreeMap;

use hotlink_ir::Digest;
use rustc_hash::FxHashMap;

use crate::names::cpp::{Mention, identifiers};
use crate::reload::change::items;
use crate::reload::comparison::Comparison;
use crate::tables::{Definition, Name};
use crate::{Pipeline, UnitId};

/// Starts the name of what has no counterpart. No C++ name has it.
pub(super) const LOST: &[u8] = b"?";

/// The lambdas that are counted together: the function or namespace that they are in, and their parameters.
type Series = (Vec<u8>, Vec<u8>);

/// The call operator of each lambda of a series, by its number.
type Bodies = BTreeMap<usize, Definition>;

/// The new number of each old lambda that has one.
type Numbers = FxHashMap<usize, usize>;

pub(super) struct Closures<'a> {
    comparison: &'a Comparison,
    pipeline: &'a Pipeline,
    /// The old series of which some lambda gets another number, or goes.
    shifted: FxHashMap<Series, Numbers>,
    old: FxHashMap<Series, Bodies>,
}

impl<'a> Closures<'a> {
    /// The name in `new` of each definition of `old` that mentions a lambda whose number is not as it was.
    /// `is_another` says of two call operators that the lambda is not to be continued.
    pub(super) fn renamed(
        comparison: &'a Comparison,
        pipeline: &'a Pipeline,
        [old, new]: [UnitId; 2],
        mut is_another: impl FnMut(Definition, Definition) -> bool,
    ) -> Vec<(Definition, Name)> {
        let mut this = Self { comparison, pipeline, shifted: FxHashMap::default(), old: series_of(comparison, old) };
        let after = if this.old.is_empty() { return Vec::new() } else { series_of(comparison, new) };
        // The scope of a nested lambda has the number of the outer one.
        let mut all: Vec<_> = this.old.keys().cloned().collect();
        all.sort_by_key(|(scope, _)| scope.len());
        for series in all {
            let scope = this.rename(&[b"_Z", &*series.0].concat()).map(|name| name[2..].to_vec());
            let before = &this.old[&series];
            let counterpart = scope.and_then(|scope| after.get(&(scope, series.1.clone())));
            let mut numbers = counterpart.map(|after| this.align(before, after)).unwrap_or_default();
            numbers.retain(|old, new| counterpart.is_some_and(|after| !is_another(before[old], after[new])));
            if before.keys().any(|number| numbers.get(number) != Some(number)) {
                this.shifted.insert(series, numbers);
            }
        }
        let defined = items(old, &**comparison.source(old)).filter(|(_, it)| it.defined && !this.shifted.is_empty());
        let renamed = defined.filter_map(|(at, _)| {
            let name = comparison.name(at);
            let new = this.rename(&name).unwrap_or_else(|| [LOST, &name].concat());
            (new != *name).then(|| (at, Name::from_vec(new)))
        });
        renamed.collect()
    }

    fn align(&self, old: &Bodies, new: &Bodies) -> Numbers {
        let mut by_content: FxHashMap<Digest, [Vec<usize>; 2]> = FxHashMap::default();
        for (side, bodies) in [old, new].into_iter().enumerate().filter(|_| old.len() + new.len() > 2) {
            for (number, content) in bodies.iter().filter_map(|(&number, &at)| Some((number, self.content(at)?))) {
                by_content.entry(content).or_default()[side].push(number);
            }
        }
        let unique = by_content.into_values().filter(|sides| sides.iter().all(|side| side.len() == 1));
        let mut numbers: Numbers = unique.map(|[old, new]| (old[0], new[0])).collect();
        // The others are grouped by the new number of the last one before them that was found.
        let found: Numbers = numbers.values().map(|&number| (number, number)).collect();
        let mut gaps: FxHashMap<Option<usize>, [Vec<usize>; 2]> = FxHashMap::default();
        for (side, (bodies, anchors)) in [(old, &numbers), (new, &found)].into_iter().enumerate() {
            let mut last = None;
            for number in bodies.keys() {
                match anchors.get(number) {
                    Some(&anchor) => last = Some(anchor),
                    None => gaps.entry(last).or_default()[side].push(*number),
                }
            }
        }
        let even = gaps.into_values().filter(|[old, new]| old.len() == new.len());
        numbers.extend(even.flat_map(|[old, new]| old.into_iter().zip(new)));
        numbers
    }

    /// A body with its strings and with what it names, apart from the numbers of lambdas.
    fn content(&self, at: Definition) -> Option<Digest> {
        let print = self.comparison.print(at, self.pipeline)?;
        let item = |&index: &u32| match (Definition { index, ..at }) {
            item if self.comparison.is_literal(item) => self.comparison.print(item, self.pipeline).map(|it| it.digest),
            item => Some(Digest::of(&respell(&self.comparison.name(item), |_| Some(0)))),
        };
        Some(Digest::of(&(print.digest, print.items.iter().map(item).collect::<Vec<_>>())))
    }

    /// `None` if it mentions a lambda that is gone or in doubt.
    fn rename(&self, name: &[u8]) -> Option<Vec<u8>> {
        respell(name, |mention| {
            let prefix = mention.prefix(name);
            let number_in = |series| match self.shifted.get(series) {
                Some(numbers) => numbers.get(&mention.number).copied(),
                None => Some(mention.number),
            };
            let starts = (0..prefix.len()).filter(|&start| start == 0 || prefix[start] == b'Z');
            let mut spelled = starts.map(|start| (prefix[start..].to_vec(), mention.parameters.to_vec()));
            if let Some((series, _)) = spelled.find_map(|series| self.old.get_key_value(&series)) {
                return number_in(series);
            }
            // Back references may spell a scope otherwise, but each of its identifiers has come before.
            let may_be = |series: &&Series| {
                series.1.is_empty() == mention.parameters.is_empty()
                    && self.old[*series].contains_key(&mention.number)
                    && identifiers(&series.0)
                        .all(|word| word.is_empty() || prefix.windows(word.len()).any(|it| it == word))
            };
            if !self.shifted.keys().any(|series| may_be(&series)) {
                return Some(mention.number);
            }
            let mut numbers = self.old.keys().filter(may_be).map(number_in);
            numbers.next()?.filter(|&first| numbers.all(|other| other == Some(first)))
        })
    }
}

/// `name` with other numbers for the lambdas that it mentions.
fn respell(name: &[u8], number: impl Fn(&Mention<'_>) -> Option<usize>) -> Option<Vec<u8>> {
    let (mut new, mut copied) = (Vec::new(), 0);
    for mention in Mention::all(name) {
        new.extend_from_slice(&name[copied..mention.range.start]);
        new.extend(mention.renumbered(number(&mention)?));
        copied = mention.range.end;
    }
    new.extend_from_slice(&name[copied..]);
    Some(new)
}

/// The lambdas of a unit, without those of the standard library. One whose call operator has been inlined away is known
/// by the function that its conversion to a pointer gives.
fn series_of(comparison: &Comparison, unit: UnitId) -> FxHashMap<Series, Bodies> {
    let mut all: FxHashMap<Series, Bodies> = FxHashMap::default();
    for (at, _) in items(unit, &**comparison.source(unit)).filter(|(_, item)| item.defined) {
        let name = comparison.name(at);
        if [&b"_ZZNSt"[..], b"_ZZNKSt", b"_ZZSt"].iter().any(|library| name.starts_with(library)) {
            continue;
        }
        let is_member = |it: &Mention<'_>, member: &[u8]| name[it.range.end..].starts_with(member);
        let own = Mention::all(&name).filter(|it| is_member(it, b"cl") || is_member(it, b"8__invoke")).last();
        if let Some(own) = own {
            let bodies = all.entry((own.prefix(&name).to_vec(), own.parameters.to_vec())).or_default();
            if is_member(&own, b"cl") || !bodies.contains_key(&own.number) {
                bodies.insert(own.number, at);
            }
        }
    }
    all
}
