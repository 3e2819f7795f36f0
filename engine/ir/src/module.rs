//! A module as the linker sees it: an index of symbols, and a way to decode each one when it is needed.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;

use cranelift_entity::{PrimaryMap, entity_impl};
use target_lexicon::Triple;

use crate::op::keywords;
use crate::type_ids::TypeMember;
use crate::{Align, Attributes, Error, Function, Initializer, Result, SignatureId, Summary, Symbol, Type, Types};

/// A function, variable, alias or ifunc of one module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

/// A comdat of one module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComdatId(u32);
entity_impl!(ComdatId, "comdat");

/// A processor that Hotlink compiles for. The system is always Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// x86-64, with the System V ABI.
    X86_64,
    /// Little-endian aarch64, with AAPCS64.
    Aarch64,
}

impl Architecture {
    /// The processor that this code runs on.
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::Aarch64 } else { Self::X86_64 };

    /// The architecture of `triple`, if Hotlink can run code for it.
    pub fn of(triple: &Triple) -> Result<Self> {
        use target_lexicon::{Aarch64Architecture, Architecture as Lexicon, OperatingSystem, PointerWidth};
        let linux = matches!(triple.operating_system, OperatingSystem::Linux | OperatingSystem::Unknown)
            && triple.pointer_width() == Ok(PointerWidth::U64);
        match triple.architecture {
            Lexicon::X86_64 if linux => Ok(Self::X86_64),
            Lexicon::Aarch64(Aarch64Architecture::Aarch64) if linux => Ok(Self::Aarch64),
            _ => Err(Error::unsupported(format_args!("the target {triple}"))),
        }
    }

    /// The usual triple for it.
    pub fn triple(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64-unknown-linux-gnu",
            Self::Aarch64 => "aarch64-unknown-linux-gnu",
        }
    }
}

/// A range of a module's [strings](Contents::strings).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The offset of its first byte.
    pub start: u32,
    /// Its length in bytes.
    pub len: u32,
}

/// What sort of thing a global is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalKind {
    /// Code.
    Function,
    /// Data.
    Variable,
    /// Another name for an address within a global.
    Alias,
    /// A function that a resolver picks at link time.
    IFunc,
}

keywords! {
    /// How a global combines with others of its name.
    Linkage {
        External = "external", Internal = "internal", Private = "private",
        Weak = "weak", WeakOdr = "weak_odr", LinkOnce = "linkonce", LinkOnceOdr = "linkonce_odr", Common = "common",
        ExternWeak = "extern_weak", AvailableExternally = "available_externally", Appending = "appending",
    }
}

impl Linkage {
    /// Whether only its own module can refer to it.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }
}

keywords! {
    /// Whether a global is seen from outside its library.
    Visibility { Default = "default", Hidden = "hidden", Protected = "protected" }
}

/// An entry of a module's index.
#[derive(Clone, Copy, Debug)]
pub struct Global {
    /// Its name; empty for an unnamed one.
    pub name: Span,
    /// What sort of thing it is.
    pub kind: GlobalKind,
    /// How it combines with others of its name.
    pub linkage: Linkage,
    /// Whether other libraries see it.
    pub visibility: Visibility,
    /// Whether the module has its body, initialiser, target or resolver.
    pub defined: bool,
    /// Whether it is a variable that is never written.
    pub constant: bool,
    /// Whether each thread has its own.
    pub thread_local: bool,
    /// Its alignment, if it states one.
    pub align: Option<Align>,
    /// The group that it is kept or discarded with.
    pub comdat: Option<ComdatId>,
}

impl Global {
    /// How a body refers to it, given its own `id`.
    pub fn symbol(&self, id: GlobalId) -> Symbol {
        if self.thread_local { Symbol::ThreadLocal(id) } else { Symbol::Global(id) }
    }
}

/// A group of globals of which the linker keeps one module's copy.
#[derive(Clone, Copy, Debug)]
pub struct Comdat {
    /// The name that groups are matched by.
    pub name: Span,
    /// False for `nodeduplicate`, where every copy is kept.
    pub deduplicate: bool,
}

/// What a reader decodes on demand. `types` is always the table that the module was opened with.
pub trait Contents: Any + Send + Sync {
    /// The bytes that [`Span`]s refer to.
    fn strings(&self) -> &[u8];

    /// The bytes of a name.
    fn text(&self, span: Span) -> &[u8] {
        let start = span.start as usize;
        self.strings().get(start..start + span.len as usize).unwrap_or_default()
    }

    /// For an entry that resumes or destroys a [coroutine](crate::coroutine), that coroutine.
    fn coroutine_of(&self, _id: GlobalId) -> Option<GlobalId> {
        None
    }

    /// The signature and attributes of a function, defined or declared, or of an ifunc.
    fn declaration(&self, module: &Module, types: &Types, id: GlobalId) -> Result<(SignatureId, Attributes)>;

    /// The body of a defined function. It is not yet verified.
    fn function(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Function>;

    /// The same body, with the hints that only optimising needs: [`Flags::LIKELY`](crate::Flags::LIKELY) and the flags
    /// after it. They cost time to read. Values and blocks have the same numbers as without them.
    fn function_with_hints(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Function>;

    /// The initial value of a defined variable, the target of an alias or the resolver of an ifunc.
    fn initializer(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Initializer>;

    /// The type of a variable, defined or declared; `None` if it is opaque.
    fn variable_type(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Option<Type>>;

    /// The types that a global has for control-flow integrity.
    fn type_members(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Vec<TypeMember<'_>>>;

    /// The summary of a defined function, if the module was written with one. It is a hint, and need not be true.
    fn summary(&self, _id: GlobalId) -> Option<&Summary> {
        None
    }

    /// The section that a global asks to be in.
    fn section(&self, id: GlobalId) -> Option<&[u8]>;

    /// The module's `module asm` text.
    fn assembly(&self) -> &[u8];
}

/// An LLVM module whose bodies are not decoded.
pub struct Module {
    /// The target that it was built for, if it says.
    pub architecture: Option<Architecture>,
    /// All that it defines or declares, intrinsics and `llvm.global_ctors` included.
    pub globals: PrimaryMap<GlobalId, Global>,
    /// Its comdats.
    pub comdats: PrimaryMap<ComdatId, Comdat>,
    /// Everything else.
    pub contents: Box<dyn Contents>,
}

impl Module {
    /// A module that defines and declares nothing.
    pub fn empty() -> Self {
        Self { architecture: None, globals: PrimaryMap::new(), comdats: PrimaryMap::new(), contents: Box::new(Nothing) }
    }

    /// The bytes of a name.
    pub fn text(&self, span: Span) -> &[u8] {
        self.contents.text(span)
    }

    /// The name that a global links by: without the `\01` that only tells LLVM not to mangle it.
    pub fn name(&self, id: GlobalId) -> &[u8] {
        let name = self.text(self.globals[id].name);
        name.strip_prefix(b"\x01").unwrap_or(name)
    }

    /// A global's name, for a message.
    pub fn display_name(&self, id: GlobalId) -> Cow<'_, str> {
        String::from_utf8_lossy(self.name(id))
    }

    /// Finds a global by searching the whole index.
    pub fn find(&self, name: &[u8]) -> Option<GlobalId> {
        self.globals.keys().find(|&id| self.name(id) == name)
    }

    /// How a body refers to a global.
    pub fn symbol(&self, id: GlobalId) -> Symbol {
        self.globals[id].symbol(id)
    }

    /// The alignment of the variable `id`, which has the type `ty`. In a section, others count on exactly what it states.
    pub fn variable_align(&self, types: &Types, id: GlobalId, ty: Type) -> Align {
        match self.globals[id].align {
            Some(stated) if self.contents.section(id).is_some() => stated,
            Some(stated) => stated.max(types.align_of(ty)),
            None => types.preferred_align_of(ty, self.architecture.unwrap_or(Architecture::HOST)),
        }
    }

    /// See [`Contents::declaration`].
    pub fn declaration(&self, types: &Types, id: GlobalId) -> Result<(SignatureId, Attributes)> {
        self.contents.declaration(self, types, id)
    }

    /// See [`Contents::function`].
    pub fn function(&self, types: &Types, id: GlobalId) -> Result<Function> {
        let mut function = self.contents.function(self, types, id)?;
        function.body.bound(types.limits()).map(|()| function)
    }

    /// See [`Contents::function_with_hints`].
    pub fn function_with_hints(&self, types: &Types, id: GlobalId) -> Result<Function> {
        let mut function = self.contents.function_with_hints(self, types, id)?;
        function.body.bound(types.limits()).map(|()| function)
    }

    /// See [`Contents::initializer`].
    pub fn initializer(&self, types: &Types, id: GlobalId) -> Result<Initializer> {
        self.contents.initializer(self, types, id)
    }

    /// See [`Contents::variable_type`].
    pub fn variable_type(&self, types: &Types, id: GlobalId) -> Result<Option<Type>> {
        self.contents.variable_type(self, types, id)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("globals", &self.globals.len()).finish_non_exhaustive()
    }
}

/// The contents of an [empty](Module::empty) module.
struct Nothing;

impl Nothing {
    fn missing<T>() -> Result<T> {
        Err(crate::Error::internal("an empty module has no global"))
    }
}

impl Contents for Nothing {
    fn strings(&self) -> &[u8] {
        &[]
    }

    fn declaration(&self, _: &Module, _: &Types, _: GlobalId) -> Result<(SignatureId, Attributes)> {
        Self::missing()
    }

    fn function(&self, _: &Module, _: &Types, _: GlobalId) -> Result<Function> {
        Self::missing()
    }

    fn function_with_hints(&self, _: &Module, _: &Types, _: GlobalId) -> Result<Function> {
        Self::missing()
    }

    fn initializer(&self, _: &Module, _: &Types, _: GlobalId) -> Result<Initializer> {
        Self::missing()
    }

    fn variable_type(&self, _: &Module, _: &Types, _: GlobalId) -> Result<Option<Type>> {
        Self::missing()
    }

    fn type_members(&self, _: &Module, _: &Types, _: GlobalId) -> Result<Vec<TypeMember<'_>>> {
        Self::missing()
    }

    fn section(&self, _: GlobalId) -> Option<&[u8]> {
        None
    }

    fn assembly(&self) -> &[u8] {
        &[]
    }
}
