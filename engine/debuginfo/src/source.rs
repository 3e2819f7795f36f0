//! What the source declares, apart from types: files, units, functions and global variables.
//!
//! These are shared through `Arc`, so a frame that is inlined into another module costs one pointer.

use std::sync::Arc;

use crate::model::{Flags, MemberKind, Position, TypeRef, Value, numbered};

/// A source file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct File {
    /// What `name` is relative to, unless that is absolute.
    pub directory: Box<str>,
    /// Its path.
    pub name: Box<str>,
}

impl File {
    /// A file to share.
    pub fn new(directory: &str, name: &str) -> Arc<Self> {
        Arc::new(Self { directory: directory.into(), name: name.into() })
    }

    pub(crate) fn at(&self, line: u32) -> Position<'_> {
        Position { directory: &self.directory, file: &self.name, line }
    }
}

numbered! {
    /// The language whose syntax a debugger is to use.
    Language {
        /// C, which also suits a language that debuggers do not know.
        C = 1,
        /// C++.
        Cpp = 2,
        /// Rust.
        Rust = 3,
    }
}

/// A source file with all that it includes, as one run of a compiler saw it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// The main file. Its directory is where the compiler ran.
    pub file: Arc<File>,
    /// Its language.
    pub language: Language,
    /// The compiler's name and version, by which debuggers adapt to its habits.
    pub producer: Box<str>,
    /// Its macros and imports: a [`Kind::Environment`](crate::Kind::Environment).
    pub environment: Option<TypeRef>,
    /// Types to describe even if no variable has them, such as enumerations whose constants the code uses.
    pub retained: Vec<TypeRef>,
}

impl Unit {
    /// A unit with no macros, imports or retained types.
    pub fn new(file: Arc<File>, language: Language, producer: &str) -> Self {
        Self { file, language, producer: producer.into(), environment: None, retained: Vec::new() }
    }

    fn types(&self) -> impl Iterator<Item = TypeRef> {
        self.retained.iter().copied().chain(self.environment)
    }
}

/// A function as the source defines it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subprogram {
    /// The unit that defines it.
    pub unit: Arc<Unit>,
    /// Its name, without those of its scopes.
    pub name: Box<str>,
    /// Its mangled name, if it has one. A method is matched to its declaration in `scope` by this.
    pub linkage_name: Box<str>,
    /// The namespace or the type that it is in.
    pub scope: Option<TypeRef>,
    /// Its [`Kind::Function`](crate::Kind::Function).
    pub ty: Option<TypeRef>,
    /// The file of its definition.
    pub file: Arc<File>,
    /// The line of its name.
    pub line: u32,
    /// The line where its body opens, which the prologue belongs to.
    pub body_line: u32,
    /// Its properties.
    pub flags: Flags,
    /// The arguments of its template.
    pub template_arguments: Vec<TemplateArgument>,
    /// What its body imports: a [`Kind::Environment`](crate::Kind::Environment).
    pub environment: Option<TypeRef>,
}

impl Subprogram {
    /// An external function at `line` of the unit's main file, which returns nothing.
    pub fn new(unit: Arc<Unit>, name: &str, line: u32) -> Self {
        Self {
            file: unit.file.clone(),
            unit,
            name: name.into(),
            linkage_name: "".into(),
            scope: None,
            ty: None,
            line,
            body_line: line,
            flags: Flags::EXTERNAL | Flags::PROTOTYPED,
            template_arguments: Vec::new(),
            environment: None,
        }
    }

    pub(crate) fn types(&self) -> impl Iterator<Item = TypeRef> {
        let arguments = self.template_arguments.iter().map(|argument| argument.ty);
        arguments.chain([self.scope, self.ty, self.environment]).flatten().chain(self.unit.types())
    }
}

/// An argument of a function's template. The fields are those of a [`Member`](crate::Member).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateArgument {
    /// One of the `Template` kinds.
    pub kind: MemberKind,
    /// The parameter's name.
    pub name: Box<str>,
    /// The type, or the type of the value.
    pub ty: Option<TypeRef>,
    /// The value.
    pub value: Value<Box<str>>,
    /// Its properties.
    pub flags: Flags,
}

/// A variable with static or thread storage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    /// The unit that defines it.
    pub unit: Arc<Unit>,
    /// Its name, without those of its scopes.
    pub name: Box<str>,
    /// Its mangled name, if it has one.
    pub linkage_name: Box<str>,
    /// The namespace, class or [`Kind::Subprogram`](crate::Kind::Subprogram) that it is in. A function's static
    /// variable is seen in that function if both are in one [`Batch`](crate::dwarf::Batch).
    pub scope: Option<TypeRef>,
    /// Its type.
    pub ty: Option<TypeRef>,
    /// The file of its definition.
    pub file: Arc<File>,
    /// The line of its definition.
    pub line: u32,
    /// Its properties.
    pub flags: Flags,
}

impl Global {
    /// An external variable at `line` of the unit's main file.
    pub fn new(unit: Arc<Unit>, name: &str, ty: TypeRef, line: u32) -> Self {
        let (file, name, linkage_name) = (unit.file.clone(), name.into(), "".into());
        Self { unit, name, linkage_name, scope: None, ty: Some(ty), file, line, flags: Flags::EXTERNAL }
    }

    /// Every type reference in it.
    pub fn types(&self) -> impl Iterator<Item = TypeRef> {
        self.unit.types().chain(self.scope).chain(self.ty)
    }
}
