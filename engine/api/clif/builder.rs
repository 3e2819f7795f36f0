//! The settings of a [`JITModule`](super::JITModule), and the host's symbols that only it sees.

use cranelift_codegen::ir::LibCall;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::JITMemoryProvider;
use cranelift_module::{ModuleError, ModuleResult};
use rustc_hash::FxHashMap;

use crate::{Error, ErrorKind};

pub(super) type LibcallNames = Box<dyn Fn(LibCall) -> String + Send + Sync>;
type LookUp = Box<dyn Fn(&str) -> Option<*const u8> + Send>;

/// The settings of a [`JITModule`](super::JITModule).
pub struct JITBuilder {
    pub(super) isa: OwnedTargetIsa,
    pub(super) libcall_names: LibcallNames,
    pub(super) host: HostSymbols,
    pub(super) eager: bool,
    pub(super) tiers: bool,
}

/// What the host supplies to one module. It is asked before the module's library.
#[derive(Default)]
pub(super) struct HostSymbols {
    addresses: FxHashMap<String, usize>,
    lookups: Vec<LookUp>,
}

impl HostSymbols {
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        let ask = || self.lookups.iter().rev().find_map(|look_up| look_up(name)).map(|it| it.expose_provenance());
        self.addresses.get(name).copied().or_else(ask)
    }
}

impl JITBuilder {
    /// Settings for this processor, with Cranelift's default flags: the verifier on, and the optimiser off.
    ///
    /// `libcall_names` names the functions that Cranelift calls by itself. Most hosts pass
    /// [`default_libcall_names()`](cranelift_module::default_libcall_names).
    pub fn new(libcall_names: LibcallNames) -> ModuleResult<Self> {
        Self::with_flags(&[], libcall_names)
    }

    /// The same with some of Cranelift's shared flags, such as `("opt_level", "speed")`.
    pub fn with_flags(flags: &[(&str, &str)], libcall_names: LibcallNames) -> ModuleResult<Self> {
        let mut builder = settings::builder();
        for (name, value) in flags {
            builder.set(name, value)?;
        }
        let unsupported = |cause| ModuleError::Backend(Error::new(ErrorKind::Unsupported, cause).into());
        let isa = cranelift_native::builder().map_err(unsupported)?.finish(settings::Flags::new(builder))?;
        Ok(Self::with_isa(isa, libcall_names))
    }

    /// Settings with the flags and processor features of `isa`, which must be for this architecture. Hotlink chooses the
    /// flags of the code model itself: position independence, thread-locals, frame pointers and stack probes.
    pub fn with_isa(isa: OwnedTargetIsa, libcall_names: LibcallNames) -> Self {
        let tiers = isa.flags().opt_level() != settings::OptLevel::None;
        Self { isa, libcall_names, host: HostSymbols::default(), eager: false, tiers }
    }

    /// Says where a function or data that the module declares, and does not define, is. The last word on a name holds.
    pub fn symbol<K: Into<String>>(&mut self, name: K, address: *const u8) -> &mut Self {
        self.symbols([(name, address)])
    }

    /// Does [`Self::symbol`] for each.
    pub fn symbols<It, K>(&mut self, symbols: It) -> &mut Self
    where
        It: IntoIterator<Item = (K, *const u8)>,
        K: Into<String>,
    {
        let exposed = symbols.into_iter().map(|(name, address)| (name.into(), address.expose_provenance()));
        self.host.addresses.extend(exposed);
        self
    }

    /// Has `look_up` asked for each name that [`Self::symbol`] did not give. The one that was added last is asked first,
    /// and the module's library after them all.
    pub fn symbol_lookup_fn(&mut self, look_up: LookUp) -> &mut Self {
        self.host.lookups.push(look_up);
        self
    }

    /// Drops `provider`. An engine packs all its code into one range of its own, which
    /// [`Options::address_space`](crate::Options::address_space) and [`Options::backing`](crate::Options::backing) set up.
    pub fn memory_provider(&mut self, provider: Box<dyn JITMemoryProvider + Send>) -> &mut Self {
        drop(provider);
        self
    }

    /// Makes `define_function` compile at once, and leave the result in `Context::compiled_code`, for a front end that
    /// reads it. Its offsets count from [`JITModule::get_function_code`](super::JITModule::get_function_code).
    ///
    /// A context that asks for a disassembly is always compiled at once.
    pub fn eager(&mut self, enabled: bool) -> &mut Self {
        self.eager = enabled;
        self
    }

    /// Says whether functions start in cheap code, are optimised when they are hot, and inline and are inlined across
    /// modules. Their CLIF is then kept. By default they do unless `opt_level` is `none`, as Cranelift's default is.
    ///
    /// A function that is compiled [eagerly](Self::eager) never changes its code.
    pub fn tiers(&mut self, enabled: bool) -> &mut Self {
        self.tiers = enabled;
        self
    }
}

impl std::fmt::Debug for JITBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("JITBuilder").field("eager", &self.eager).field("tiers", &self.tiers).finish_non_exhaustive()
    }
}
