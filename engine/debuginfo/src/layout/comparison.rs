//! Finds the first reason why an object of one type cannot be read as one of another.
//!
//! Where both sides name the same structure or enumeration, that is left to its own comparison. So the innermost type
//! gets the blame, and comparing all the types of a module visits each once. Nothing recurses.

use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::spelling::number;
use crate::{Encoding, Flags, Kind, Member, MemberKind, Type, TypeRef, TypeView};

/// How a layout has changed. It prints as a clause, such as ``` `Player` has a new field `mana` ```.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The name of the type, or of a variable whose type has no name.
    pub owner: String,
    /// What has become of it or of its field.
    pub predicate: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` {}", self.owner, self.predicate)
    }
}

/// The field in which a suspended Rust future keeps what it waits for.
const AWAITED: &str = "__awaitee";

type Described<'a> = Type<'a, TypeRef>;
type Part<'a> = Member<'a, TypeRef>;
type Verdict = Result<(), Difference>;

/// Where two types meet: in a field of `owner`, or with an empty `field` as `owner` itself.
struct Site {
    owner: String,
    field: String,
    types: [Option<TypeRef>; 2],
    /// Whether the two have different names, which then say more than anything inside them would.
    is_renamed: bool,
}

struct Comparison<'v, 's> {
    view: &'v TypeView<'s>,
    /// The type that is being compared by its name.
    subject: Option<TypeRef>,
    pending: VecDeque<([Option<TypeRef>; 2], Rc<Site>)>,
    seen: FxHashSet<[TypeRef; 2]>,
}

#[doc(hidden)] // For reloads, and no part of the `hotlink` API.
impl TypeView<'_> {
    /// How the type of the variable `name` has changed, apart from the [changes](Self::changes) of named types.
    pub fn retyping(&self, name: &str, old: TypeRef, new: TypeRef) -> Option<Difference> {
        Comparison::run(self, None, name.to_owned(), [old, new])
    }

    /// How two definitions of one name differ.
    pub(super) fn redefinition(&self, old: TypeRef, new: TypeRef) -> Option<Difference> {
        Comparison::run(self, Some(old), self.qualified_name(old), [old, new])
    }
}

impl<'v, 's> Comparison<'v, 's> {
    fn run(view: &'v TypeView<'s>, subject: Option<TypeRef>, owner: String, types: [TypeRef; 2]) -> Option<Difference> {
        let types = types.map(Some);
        let site = Rc::new(Site { owner, field: String::new(), types, is_renamed: false });
        let mut this = Self { view, subject, pending: VecDeque::from([(types, site)]), seen: FxHashSet::default() };
        while let Some((types, site)) = this.pending.pop_front() {
            if let Err(difference) = this.compare(types, &site) {
                return Some(difference);
            }
        }
        None
    }

    /// `void` agrees with everything, as it is only ever pointed to.
    fn compare(&mut self, types: [Option<TypeRef>; 2], site: &Rc<Site>) -> Verdict {
        let view = self.view;
        let [Some((old_ref, _)), Some((new_ref, _))] = types.map(|ty| view.underlying(ty)) else { return Ok(()) };
        if old_ref == new_ref || !self.seen.insert([old_ref, new_ref]) {
            return Ok(());
        }
        let (Ok(old), Ok(new)) = (view.get(old_ref), view.get(new_ref)) else { return Ok(()) };
        let has_members = |it: &Described<'_>| it.kind.is_composite() || it.kind == Kind::Enum;
        if has_members(&old) && has_members(&new) && (old.kind == Kind::Enum) == (new.kind == Kind::Enum) {
            return self.definitions(types, [&old, &new], site);
        }
        let dimensions = |it: &Described<'_>| it.members.iter().map(|it| number(it.value)).collect::<Vec<_>>();
        let agree = match (old.kind, new.kind) {
            (Kind::Base | Kind::Enum, Kind::Base | Kind::Enum) => {
                return self.require(old.size_bits == new.size_bits && reading(&old) == reading(&new), site);
            }
            (Kind::Array | Kind::Vector, Kind::Array | Kind::Vector) => dimensions(&old) == dimensions(&new),
            (Kind::Function, Kind::Function) if (old.flags & new.flags).contains(Flags::PROTOTYPED) => {
                let parameters = old.members.iter().zip(&new.members);
                self.pending.extend(parameters.map(|(old, new)| ([old.ty, new.ty], Rc::clone(site))));
                old.members.len() == new.members.len()
            }
            (old, new) => old == new || old.is_pointer() && new.is_pointer(),
        };
        self.pending.push_back(([old.base, new.base], Rc::clone(site)));
        self.require(agree, site)
    }

    /// Compares two structures, unions or enumerations, which `written` stand for.
    fn definitions(&mut self, written: [Option<TypeRef>; 2], both: [&Described<'_>; 2], site: &Rc<Site>) -> Verdict {
        let [old, new] = both;
        let named = written.map(|ty| self.view.aliases(ty).filter(|(_, it)| !it.name.is_empty()).last().map(|it| it.0));
        let names = named.map(|ty| ty.map(|ty| self.view.identity(ty)));
        let is_left = names[0].is_some() && names[0] == names[1] && named[0] != self.subject;
        if is_left || old.is_declaration() || new.is_declaration() {
            return Ok(());
        }
        // Another future in the same place is no renamed type: it would take over the progress of the old one.
        let [was, now] =
            names.each_ref().map(|it| it.iter().flat_map(|it| it.1.split("::")).filter(|it| !it.starts_with("{impl#")));
        self.require(site.field != AWAITED || site.is_renamed || was.eq(now), site)?;
        let site = if names[0] == names[1] || site.is_renamed {
            Rc::clone(site)
        } else {
            Rc::new(Site { owner: site.owner.clone(), field: site.field.clone(), types: site.types, is_renamed: true })
        };
        let outcome = match old.kind {
            Kind::Enum => enumerators(old, new),
            _ => suspension_points(old, new).and_then(|()| self.fields(old, new, &site)),
        };
        match outcome.and_then(|()| extent(old, new)) {
            Ok(()) => Ok(()),
            Err(_) if site.is_renamed => Err(self.retyped(&site)),
            Err(predicate) if site.field.is_empty() => Err(Difference { owner: site.owner.clone(), predicate }),
            Err(predicate) => Err(Difference { owner: format!("{}.{}", site.owner, site.field), predicate }),
        }
    }

    /// A field that comes or goes moves those after it, so it is looked for first.
    fn fields(&mut self, old: &Described<'_>, new: &Described<'_>, site: &Rc<Site>) -> Result<(), String> {
        let (before, after) = (self.stored(old), self.stored(new));
        let old_names: FxHashSet<&str> = before.iter().map(|(name, _)| &**name).collect();
        let by_name: FxHashMap<&str, &Part<'_>> = after.iter().map(|(name, part)| (&**name, part)).collect();
        let mut matched = FxHashSet::default();
        let mut moved = None;
        for (position, (name, part)) in before.iter().enumerate() {
            let renamed = after.get(position).filter(|(name, it)| !old_names.contains(&**name) && it.kind == part.kind);
            let found = by_name.get_key_value(&**name).map(|(&name, &part)| (name, part));
            let found = found.or(renamed.map(|(name, part)| (&**name, part)));
            let (new_name, now) = found.ok_or_else(|| format!("has lost its {} `{name}`", noun(part)))?;
            matched.insert(new_name);
            moved = moved.or_else(|| displacement(name, part, now));
            self.pending.push_back(([part.ty, now.ty], inside(site, name, [part.ty, now.ty])));
        }
        // No old object has an alternative that is new.
        let is_alternative = |part: &Part<'_>| new.kind == Kind::Union || part.kind == MemberKind::Variant;
        let grows = old.size_bits != new.size_bits;
        let added = after.iter().find(|(name, part)| !matched.contains(&**name) && (grows || !is_alternative(part)));
        if let Some((name, part)) = added {
            return Err(format!("has a new {} `{name}`", noun(part)));
        }
        // A field whose type has another size is a better reason than those that it has moved.
        let is_resized = |(name, part): &&(String, Part<'_>)| {
            by_name.get(&**name).is_some_and(|now| self.size_bits(part.ty) != self.size_bits(now.ty))
        };
        match before.iter().find(is_resized) {
            Some((name, part)) => Err(self.retyped_field(name, [part.ty, by_name[&**name].ty])),
            None => moved.map_or(Ok(()), Err),
        }
    }

    /// The members that take room, each with a name that no other has.
    fn stored<'a>(&self, ty: &Described<'a>) -> Vec<(String, Part<'a>)> {
        let mut unnamed = 0;
        let name = |part: &Part<'a>| match part.kind {
            MemberKind::Inheritance => (self.view.spell(part.ty), *part),
            _ if !part.name.is_empty() => (part.name.to_owned(), *part),
            _ => {
                unnamed += 1;
                (format!("(unnamed {unnamed})"), *part)
            }
        };
        ty.members.iter().filter(|part| part.kind.is_stored()).map(name).collect()
    }

    /// 0 for what states no size, as a pointer need not.
    fn size_bits(&self, ty: Option<TypeRef>) -> u64 {
        let sized = self.view.underlying(ty).filter(|(_, it)| !it.kind.is_pointer());
        sized.map_or(0, |(_, it)| it.size_bits)
    }

    fn require(&self, agree: bool, site: &Site) -> Verdict {
        if agree { Ok(()) } else { Err(self.retyped(site)) }
    }

    fn retyped(&self, site: &Site) -> Difference {
        let predicate = match &*site.field {
            "" => format!("has changed {}", self.transition(site.types)),
            field => self.retyped_field(field, site.types),
        };
        Difference { owner: site.owner.clone(), predicate }
    }

    fn retyped_field(&self, field: &str, types: [Option<TypeRef>; 2]) -> String {
        format!("has changed its field `{field}` {}", self.transition(types))
    }

    fn transition(&self, types: [Option<TypeRef>; 2]) -> String {
        let view = self.view;
        let underlying = types.map(|ty| view.underlying(ty).map(|(ty, _)| ty));
        let spellings = [types, underlying].map(|types| types.map(|ty| view.spell(ty)));
        match (spellings.iter().find(|[old, new]| old != new), types.map(|ty| self.size_bits(ty) / 8)) {
            (Some([old, new]), _) => format!("from `{old}` to `{new}`"),
            (None, [old, new]) if old != new => format!("from {old} bytes to {new}"),
            (None, _) => format!("to another `{}`", spellings[0][1]),
        }
    }
}

/// The site of a field of the type at `outer`.
fn inside(outer: &Rc<Site>, name: &str, types: [Option<TypeRef>; 2]) -> Rc<Site> {
    /// Unnamed types can nest without end, and a message needs only the start of the way.
    const MAX_PATH: usize = 200;
    if outer.is_renamed || outer.field.len() > MAX_PATH {
        return Rc::clone(outer);
    }
    let field = if outer.field.is_empty() { name.to_owned() } else { format!("{}.{name}", outer.field) };
    Rc::new(Site { owner: outer.owner.clone(), field, types, is_renamed: false })
}

fn noun(part: &Part<'_>) -> &'static str {
    match part.kind {
        MemberKind::Inheritance => "base class",
        MemberKind::Variant => "variant",
        _ => "field",
    }
}

fn displacement(name: &str, old: &Part<'_>, new: &Part<'_>) -> Option<String> {
    let (noun, [from, to]) = (noun(old), [old.offset_bits, new.offset_bits]);
    Some(if old.size_bits != new.size_bits {
        format!("has changed the width of its {noun} `{name}`")
    } else if from != to && old.flags.contains(Flags::BIT_FIELD) {
        format!("has moved its {noun} `{name}` from bit {from} to {to}")
    } else if from != to {
        format!("has moved its {noun} `{name}` from byte {} to {}", from / 8, to / 8)
    } else if number(old.value) != number(new.value) {
        let what = if old.kind == MemberKind::Variant { "tag" } else { "place in the virtual table" };
        format!("has given its {noun} `{name}` another {what}")
    } else {
        return None;
    })
}

/// rustc numbers the states of a future in the order of its `.await`s, so a new one renumbers those after it.
fn suspension_points(old: &Described<'_>, new: &Described<'_>) -> Result<(), String> {
    let is_future = ["{async_", "{coroutine_"].iter().any(|prefix| old.name.starts_with(prefix));
    match [old, new].map(|ty| ty.members.iter().filter(|part| part.kind == MemberKind::Variant).count()) {
        [before, after] if is_future && after > before => Err("has a new `.await`".to_owned()),
        [before, after] if is_future && after < before => Err("has lost an `.await`".to_owned()),
        _ => Ok(()),
    }
}

/// Each old value must keep its name, or get one that is new.
fn enumerators(old: &Described<'_>, new: &Described<'_>) -> Result<(), String> {
    let [mut before, after] = [old, new].map(|ty| {
        let enumerators = ty.members.iter().filter(|part| part.kind == MemberKind::Enumerator);
        enumerators.map(|part| (part.name, number(part.value))).collect::<Vec<_>>()
    });
    if count_among(&before).is_some_and(|name| Some(name) == count_among(&after)) && after.len() > before.len() {
        before.pop();
    }
    let by_name: FxHashMap<&str, &str> = after.iter().map(|(name, value)| (*name, &**value)).collect();
    let values: FxHashSet<&str> = by_name.values().copied().collect();
    let renumbered = before.iter().find_map(|(name, value)| {
        let now = by_name.get(name).filter(|&now| now != value)?;
        Some(format!("has changed its enumerator `{name}` from {value} to {now}"))
    });
    let lost = || before.iter().find(|(_, value)| !values.contains(&**value));
    renumbered.or_else(|| lost().map(|(name, _)| format!("has lost its enumerator `{name}`"))).map_or(Ok(()), Err)
}

/// The last enumerator, if it only counts the others, as `COLOUR_COUNT` and `kNumColours` do. No object holds it.
fn count_among<'a>(enumerators: &[(&'a str, String)]) -> Option<&'a str> {
    let ((name, value), others) = enumerators.split_last()?;
    let mut words = name
        .as_bytes()
        .chunk_by(|a, b| b.is_ascii_lowercase() && *a != b'_' || a.is_ascii_uppercase() && b.is_ascii_uppercase());
    let counts = words.any(|word| word.eq_ignore_ascii_case(b"count") || word.eq_ignore_ascii_case(b"num"));
    (counts && *value == others.len().to_string()).then_some(name)
}

fn extent(old: &Described<'_>, new: &Described<'_>) -> Result<(), String> {
    if old.size_bits != new.size_bits {
        Err(format!("has changed its size from {} bytes to {}", old.size_bits / 8, new.size_bits / 8))
    } else if new.align > old.align {
        Err(format!("now asks for an alignment of {} bytes", new.align))
    } else {
        Ok(())
    }
}

/// How the bits of a scalar are read. All integers are alike, as a sign changes no layout.
fn reading(ty: &Described<'_>) -> Option<Encoding> {
    use Encoding::*;
    ty.encoding.filter(|it| !matches!(it, Signed | Unsigned | SignedChar | UnsignedChar | Unicode))
}
