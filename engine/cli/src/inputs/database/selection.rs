//! Decides which sources make up one program. Compile commands do not say how their objects are linked, so this goes by
//! their targets and their symbols.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use hotlink::lto::wrapped_name;
use hotlink::{Error, Result, demangle};

use super::Member;
use super::link_line::LinkLine;
use crate::arguments::Choice;
use crate::errors::mistake;
use crate::report;

const MAIN: &[u8] = b"main";

pub(super) struct Selection {
    /// The program, as `--bin` would name it; `None` for a project that has only libraries.
    pub(super) program: Option<String>,
    pub(super) link_line: LinkLine,
    pub(super) members: BTreeSet<usize>,
    /// What those need and no other source defines.
    pub(super) unresolved: Vec<Vec<u8>>,
}

impl Member {
    fn has_main(&self) -> bool {
        self.symbols.iter().any(|symbol| symbol.defined && symbol.name == MAIN)
    }

    fn label(&self) -> &str {
        self.target.as_deref().unwrap_or(&self.unit.name)
    }

    fn is_made_of(&self, name: &str) -> bool {
        let has_stem = |path: &Path| path.file_stem().is_some_and(|stem| stem == name);
        self.unit.name == name || self.path.ends_with(name) || has_stem(&self.path) || has_stem(&self.output)
    }
}

/// `linked` are the names of members that must stay, because a running program has them. `home` is the top of the build.
pub(super) fn select(
    members: &[Member],
    choice: &Choice,
    needs_main: bool,
    linked: &HashSet<String>,
    home: &Path,
) -> Result<Selection> {
    let program = match &choice.bin {
        Some(name) => Some(name.clone()),
        None if !needs_main && !members.is_empty() && programs(members).is_empty() => None,
        None => Some(only_program(members)?),
    };
    let mut chosen = match &program {
        Some(program) => own_members(members, program)?,
        None => each_source_once(members),
    };
    let link_line = chosen.first().map(|&first| LinkLine::of(&members[first], home)).unwrap_or_default();
    for name in &choice.with {
        let named = named(members, name, |_| true);
        if named.is_empty() {
            return Err(mistake(format_args!("it has no target or source `{name}`, which `--with` names")));
        }
        chosen.extend(named);
    }
    chosen.extend(indices(members, |member| linked.contains(&member.unit.name)));
    let wrapped = link_line.wrapped().chain(choice.wrap.iter().cloned()).map(String::into_bytes).collect();
    let unresolved = Closure::new(members, needs_main, wrapped).extend(&mut chosen)?;
    Ok(Selection { program, link_line, members: chosen, unresolved })
}

fn indices(members: &[Member], test: impl Fn(&Member) -> bool) -> BTreeSet<usize> {
    (0..members.len()).filter(|&index| test(&members[index])).collect()
}

/// Make compiles a source twice for a static and a shared library.
fn each_source_once(members: &[Member]) -> BTreeSet<usize> {
    let mut seen = HashSet::new();
    (0..members.len()).filter(|&index| seen.insert(&members[index].path)).collect()
}

fn programs(members: &[Member]) -> BTreeSet<&str> {
    members.iter().filter(|member| member.has_main()).map(Member::label).collect()
}

fn only_program(members: &[Member]) -> Result<String> {
    match Vec::from_iter(programs(members))[..] {
        [] => Err(mistake("none of its sources defines `main`")),
        [only] => Ok(only.to_owned()),
        ref all => Err(mistake(format_args!("it has several programs; choose one with `--bin`: {}", all.join(", ")))),
    }
}

/// The members of the target `name`, or else those of the source `name` that pass `test`.
fn named(members: &[Member], name: &str, test: impl Fn(&Member) -> bool) -> BTreeSet<usize> {
    let of_target = indices(members, |member| member.label() == name);
    if of_target.is_empty() { indices(members, |member| member.is_made_of(name) && test(member)) } else { of_target }
}

/// What is linked whether or not anything refers to it.
fn own_members(members: &[Member], program: &str) -> Result<BTreeSet<usize>> {
    let found = named(members, program, |member| member.has_main() || member.has_failed());
    let labels: BTreeSet<_> = found.iter().map(|&index| members[index].label()).collect();
    let (all, has_targets) = (programs(members), members.iter().any(|member| member.target.is_some()));
    let list = |labels: BTreeSet<&str>| Vec::from_iter(labels).join(", ");
    match labels.len() {
        0 => Err(mistake(format_args!("it has no program `{program}`; its programs are: {}", list(all)))),
        1 if all == labels && !has_targets && !members.iter().any(Member::has_failed) => Ok(each_source_once(members)),
        1 => Ok(indices(members, |member| labels.contains(member.label()))),
        _ => Err(mistake(format_args!("`{program}` fits several programs: {}", list(labels)))),
    }
}

/// Takes further members as a linker takes them from libraries.
struct Closure<'a> {
    members: &'a [Member],
    /// For each name, the members that define it, and whether weakly.
    providers: HashMap<&'a [u8], Vec<(usize, bool)>>,
    defined: HashSet<&'a [u8]>,
    needed: Vec<Cow<'a, [u8]>>,
    wrapped: HashSet<Vec<u8>>,
    labels_in_use: HashSet<&'a str>,
}

impl<'a> Closure<'a> {
    fn new(members: &'a [Member], needs_main: bool, wrapped: HashSet<Vec<u8>>) -> Self {
        let (programs, mut providers) = (programs(members), HashMap::<_, Vec<_>>::new());
        for (index, member) in members.iter().enumerate() {
            // Another program can lend nothing but its `main`, as the library of a test framework does.
            let is_program = programs.contains(member.label());
            for symbol in member.symbols.iter().filter(|it| it.defined && (!is_program || it.name == MAIN)) {
                providers.entry(&symbol.name[..]).or_default().push((index, symbol.weak));
            }
        }
        Self {
            members,
            providers,
            defined: HashSet::new(),
            needed: Vec::from_iter(needs_main.then_some(MAIN.into())),
            wrapped,
            labels_in_use: HashSet::new(),
        }
    }

    /// Gives the names that stay undefined.
    fn extend(mut self, chosen: &mut BTreeSet<usize>) -> Result<Vec<Vec<u8>>> {
        chosen.iter().for_each(|&index| self.take(index));
        let (mut unresolved, mut ambiguous) = (Vec::new(), Vec::new());
        while let Some(name) = self.needed.pop() {
            if self.defined.contains(&*name) {
                continue;
            }
            match self.best_providers(&name)[..] {
                [] => unresolved.push(name.to_vec()),
                [only] => {
                    chosen.insert(only);
                    self.take(only);
                    // What was just taken may settle them.
                    self.needed.splice(..0, ambiguous.drain(..));
                }
                _ => ambiguous.push(name),
            }
        }
        ambiguous.first().map_or(Ok(unresolved), |name| Err(self.ambiguity(name)))
    }

    fn take(&mut self, index: usize) {
        let member = &self.members[index];
        self.labels_in_use.insert(member.label());
        for symbol in &member.symbols {
            if symbol.defined {
                self.defined.insert(&symbol.name);
            } else if !symbol.weak {
                self.needed.push(wrapped_name(&symbol.name, |name| self.wrapped.contains(name)));
            }
        }
    }

    /// Those with the best claim, one for each source. Any weak definition is as good as another.
    fn best_providers(&self, name: &[u8]) -> Vec<usize> {
        let all = self.providers.get(name).map_or(&[][..], Vec::as_slice);
        let rank = |&(index, weak): &(usize, bool)| (!weak, self.labels_in_use.contains(self.members[index].label()));
        let (best, mut seen) = (all.iter().map(rank).max(), HashSet::new());
        let ranked = all.iter().filter(|provider| Some(rank(provider)) == best).map(|&(index, _)| index);
        let count = if matches!(best, Some((false, _))) { 1 } else { all.len() };
        ranked.filter(|&index| seen.insert(&self.members[index].path)).take(count).collect()
    }

    fn ambiguity(&self, name: &[u8]) -> Error {
        let sources = self.best_providers(name).into_iter().map(|index| self.members[index].unit.name.clone());
        let (name, sources) = (demangle(name), report::some_of(sources.collect()));
        mistake(format_args!(
            "`{name}` is defined by {sources}; name the one that belongs to the program with `--with`"
        ))
    }
}
