//! One function's scopes, source locations and variables, in flat tables that code refers to by number.
//!
//! Nothing here depends on how the function is compiled: see [`CodeMap`](crate::CodeMap) for that. An entry refers
//! only to earlier ones, so the scopes always form a tree.

use std::num::NonZeroU32;
use std::sync::Arc;

use hotlink_ir::{Error, Result};

use crate::model::{Flags, TypeRef, handle};
use crate::source::{File, Subprogram};

/// A [`Scope`] of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(NonZeroU32);

/// A [`Location`] of one function. Its bits go in an instruction's line, or in a CLIF `SourceLoc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocationId(NonZeroU32);

/// A [`Variable`] of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId(NonZeroU32);

handle!(ScopeId, LocationId, VariableId);

impl ScopeId {
    /// The function itself.
    pub const ROOT: Self = Self(NonZeroU32::MIN);
}

/// A region of the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    /// What it is, and what it is in.
    pub kind: ScopeKind,
    /// The file of the locations in it.
    pub file: Arc<File>,
}

/// What a [`Scope`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScopeKind {
    /// The function itself.
    Root,
    /// A lexical block inside another scope.
    Block(ScopeId),
    /// Part of another scope that comes from another file.
    Included(ScopeId),
    /// The body of a function, inlined at a call.
    Inlined(Arc<Subprogram>, LocationId),
}

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The innermost scope around it.
    pub scope: ScopeId,
    /// The line, from 1; 0 for code that belongs to no line.
    pub line: u32,
    /// The column, from 1; 0 if unknown.
    pub column: u32,
}

/// A parameter or a local variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name.
    pub name: Arc<str>,
    /// Its type.
    pub ty: Option<TypeRef>,
    /// The scope that declares it.
    pub scope: ScopeId,
    /// The line of its declaration.
    pub line: u32,
    /// Which parameter it is, from 1; 0 for a local variable.
    pub parameter: u32,
    /// [`Flags::ARTIFICIAL`] and [`Flags::OBJECT_POINTER`].
    pub flags: Flags,
}

impl Variable {
    /// A local variable.
    pub fn local(name: &str, ty: TypeRef, scope: ScopeId, line: u32) -> Self {
        Self { name: name.into(), ty: Some(ty), scope, line, parameter: 0, flags: Flags::empty() }
    }

    /// The function's parameter with this `number`, from 1.
    pub fn parameter(name: &str, ty: TypeRef, number: u32, line: u32) -> Self {
        Self { parameter: number, ..Self::local(name, ty, ScopeId::ROOT, line) }
    }
}

/// The description of one function, with all that is inlined in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionInfo {
    subprogram: Arc<Subprogram>,
    pub(crate) scopes: Vec<Scope>,
    pub(crate) locations: Vec<Location>,
    pub(crate) variables: Vec<Variable>,
}

impl FunctionInfo {
    /// The function.
    pub fn subprogram(&self) -> &Arc<Subprogram> {
        &self.subprogram
    }

    /// A scope, if it is one of this function's.
    pub fn scope(&self, id: ScopeId) -> Option<&Scope> {
        self.scopes.get(id.index())
    }

    /// A location, if it is one of this function's.
    pub fn location(&self, id: LocationId) -> Option<Location> {
        self.locations.get(id.index()).copied()
    }

    /// A variable, if it is one of this function's.
    pub fn variable(&self, id: VariableId) -> Option<&Variable> {
        self.variables.get(id.index())
    }

    /// Every type reference in it.
    pub fn types(&self) -> impl Iterator<Item = TypeRef> {
        let callees = self.scopes.iter().filter_map(|scope| match &scope.kind {
            ScopeKind::Inlined(callee, _) => Some(callee),
            _ => None,
        });
        let subprograms = callees.chain([&self.subprogram]).flat_map(|subprogram| subprogram.types());
        subprograms.chain(self.variables.iter().filter_map(|variable| variable.ty))
    }

    /// The frames of a backtrace at `location`, from the innermost inlined one out to the function itself.
    pub fn frames(&self, location: LocationId) -> impl Iterator<Item = (&Subprogram, &File, Location)> {
        let mut next = self.location(location);
        std::iter::from_fn(move || {
            let location = next.take()?;
            let mut scope = self.scope(location.scope)?;
            let file = &*scope.file;
            loop {
                match &scope.kind {
                    ScopeKind::Root => return Some((&*self.subprogram, file, location)),
                    ScopeKind::Block(parent) | ScopeKind::Included(parent) => scope = self.scope(*parent)?,
                    ScopeKind::Inlined(callee, call) => {
                        next = self.location(*call);
                        return Some((&**callee, file, location));
                    }
                }
            }
        })
    }

    /// Each scope but the root, with the one around it, which comes earlier.
    pub fn nesting(&self) -> impl DoubleEndedIterator<Item = (ScopeId, ScopeId)> {
        self.scopes.iter().enumerate().filter_map(|(index, scope)| Some((ScopeId::at(index), self.parent(scope)?)))
    }

    /// The scope around `scope`.
    pub(crate) fn parent(&self, scope: &Scope) -> Option<ScopeId> {
        match scope.kind {
            ScopeKind::Root => None,
            ScopeKind::Block(parent) | ScopeKind::Included(parent) => Some(parent),
            ScopeKind::Inlined(_, call) => self.location(call).map(|call| call.scope),
        }
    }
}

/// Builds a [`FunctionInfo`]. A handle that is not this function's is reported by [`FunctionBuilder::finish`].
#[derive(Clone, Debug)]
pub struct FunctionBuilder {
    info: FunctionInfo,
    dangling: Option<&'static str>,
}

/// Goes on building, to inline into a function.
impl From<FunctionInfo> for FunctionBuilder {
    fn from(info: FunctionInfo) -> Self {
        Self { info, dangling: None }
    }
}

impl FunctionBuilder {
    /// Starts with only [`ScopeId::ROOT`].
    pub fn new(subprogram: impl Into<Arc<Subprogram>>) -> Self {
        let subprogram = subprogram.into();
        let scopes = vec![Scope { kind: ScopeKind::Root, file: subprogram.file.clone() }];
        FunctionInfo { subprogram, scopes, locations: Vec::new(), variables: Vec::new() }.into()
    }

    /// Adds a lexical block, in the file of `parent`.
    pub fn block(&mut self, parent: ScopeId) -> ScopeId {
        let file = self.info.scope(parent).map_or(&self.info.subprogram.file, |scope| &scope.file).clone();
        self.scope(Scope { kind: ScopeKind::Block(parent), file })
    }

    /// Adds the frame of a function that is inlined at `call`.
    pub fn inlined(&mut self, callee: Arc<Subprogram>, call: LocationId) -> ScopeId {
        self.scope(Scope { file: callee.file.clone(), kind: ScopeKind::Inlined(callee, call) })
    }

    /// Adds a scope of any kind but [`ScopeKind::Root`].
    pub fn scope(&mut self, scope: Scope) -> ScopeId {
        self.check(self.info.parent(&scope), "a scope");
        self.info.scopes.push(scope);
        ScopeId::at(self.info.scopes.len() - 1)
    }

    /// Adds a location. Equal ones are not looked for.
    pub fn location(&mut self, scope: ScopeId, line: u32, column: u32) -> LocationId {
        self.check(Some(scope), "a location");
        self.info.locations.push(Location { scope, line, column });
        LocationId::at(self.info.locations.len() - 1)
    }

    /// Adds a parameter or a local variable.
    pub fn variable(&mut self, variable: Variable) -> VariableId {
        self.check(Some(variable.scope), "a variable");
        self.info.variables.push(variable);
        VariableId::at(self.info.variables.len() - 1)
    }

    /// Copies all of `callee`, from any module, as a frame inlined at `call`.
    pub fn inline(&mut self, callee: &FunctionInfo, call: LocationId) -> Renumbering {
        self.check(self.info.location(call).map(|call| call.scope), "an inlined call");
        let FunctionInfo { scopes, locations, variables, .. } = &mut self.info;
        let new = Renumbering { scopes: scopes.len(), locations: locations.len(), variables: variables.len() };
        scopes.extend(callee.scopes.iter().map(|scope| {
            let kind = match &scope.kind {
                ScopeKind::Root => ScopeKind::Inlined(callee.subprogram.clone(), call),
                ScopeKind::Block(parent) => ScopeKind::Block(new.scope(*parent)),
                ScopeKind::Included(parent) => ScopeKind::Included(new.scope(*parent)),
                ScopeKind::Inlined(inner, call) => ScopeKind::Inlined(inner.clone(), new.location(*call)),
            };
            Scope { kind, file: scope.file.clone() }
        }));
        locations.extend(callee.locations.iter().map(|old| Location { scope: new.scope(old.scope), ..*old }));
        variables.extend(callee.variables.iter().map(|old| Variable { scope: new.scope(old.scope), ..old.clone() }));
        new
    }

    /// The description.
    pub fn finish(self) -> Result<FunctionInfo> {
        let Some(what) = self.dangling else { return Ok(self.info) };
        let name = &self.info.subprogram.name;
        Err(Error::invalid(format_args!("{what} of `{name}` is in a scope that the function does not have")))
    }

    fn check(&mut self, scope: Option<ScopeId>, what: &'static str) {
        if scope.and_then(|scope| self.info.scope(scope)).is_none() {
            self.dangling.get_or_insert(what);
        }
    }
}

/// What a callee's handles became in the function that it was inlined into.
#[derive(Clone, Copy, Debug)]
pub struct Renumbering {
    scopes: usize,
    locations: usize,
    variables: usize,
}

impl Renumbering {
    /// The copy of a scope.
    pub fn scope(self, old: ScopeId) -> ScopeId {
        ScopeId::at(self.scopes + old.index())
    }

    /// The copy of a location.
    pub fn location(self, old: LocationId) -> LocationId {
        LocationId::at(self.locations + old.index())
    }

    /// The copy of a variable.
    pub fn variable(self, old: VariableId) -> VariableId {
        VariableId::at(self.variables + old.index())
    }
}
