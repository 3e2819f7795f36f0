//! Link-time optimisation to object files, from the artefacts that the JIT would place in memory.
//!
//! | Step | Module |
//! |---|---|
//! | Decide what every item means, and which must stay visible | [`program`] |
//! | Find what is there whether or not anything refers to it | [`roots`] |
//! | Compile or decode each definition that is reached, on all threads | [`gather`], into a [`piece`] |
//! | Share the pieces out, and choose their symbols | [`partitions`] |
//! | Write each partition | [`elf`] |
//!
//! Liveness follows the compiled code, so a function that is inlined wherever it is called is never compiled by itself.
//! Nothing that is written depends on the order in which threads finish.

mod code;
mod data;
mod dwarf;
mod elf;
mod gather;
mod partitions;
pub(crate) mod piece;
mod program;
mod roots;
mod stages;
mod threads;
mod type_table;

use std::num::NonZeroUsize;
use std::sync::Arc;

use hotlink_read::Bytes;
use hotlink_runtime::host_symbol;
use rustc_hash::FxHashSet;

use self::partitions::Layout;
use self::piece::{Class, Piece};
use self::program::Program;
pub use self::stages::Stage;
use crate::error::contain;
use crate::tables::{Definition, Name, Origin};
use crate::{
    Error, ErrorKind, LibraryId, Linker, NativeSource, Options, Result, Statistics, SuppliedCode, Tier, UnitId,
};

const MAX_PARTITIONS: usize = 1024;

/// A link that ends in object files. Units are added to the main library of its [linker](Self::linker).
pub struct ObjectLink {
    linker: Arc<Linker>,
    tier: Tier,
    /// The definitions that have lost to something which this link may not have.
    yielded: FxHashSet<Definition>,
    yielded_names: FxHashSet<Name>,
    /// The names that code outside this link uses or defines.
    kept: FxHashSet<Name>,
    keeps: Keep,
}

/// Which definitions stay visible besides those that are named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// None, as suits an executable.
    #[default]
    Named,
    /// All that are neither local nor `hidden`, as suits a shared library.
    Exported,
    /// All that are not local, as suits objects that will be linked with unknown others.
    All,
}

/// What to write.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    /// How many objects the compiled code is shared among, up to 1,024. All threads compile however few there are.
    pub partitions: NonZeroUsize,
    /// Whether to fill in [`ObjectFile::stages`]. No code comes from the cache then.
    pub stages: bool,
}

impl Default for Output {
    fn default() -> Self {
        Self { partitions: NonZeroUsize::MIN, stages: false }
    }
}

/// The result of link-time optimisation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Objects {
    /// The files to link, in order: the partitions, and the native objects and archive members among the inputs.
    pub files: Vec<ObjectFile>,
    /// The names that they need from elsewhere, sorted.
    pub undefined: Vec<Vec<u8>>,
    /// What the hook for native code has supplied.
    pub supplied_code: Vec<SuppliedCode>,
    /// How many functions have debug information, which keeps them out of the cache.
    pub described_functions: usize,
    /// What it took.
    pub statistics: Statistics,
}

/// A relocatable ELF object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ObjectFile {
    /// A plain file name, which no other object of the link has.
    pub name: String,
    /// Its contents.
    pub bytes: Bytes,
    /// The text of its functions at each stage, if that was asked for.
    pub stages: Vec<(Stage, String)>,
}

impl ObjectLink {
    /// An empty link. Functions are optimised, unless the tier is [`Tier::Fast`].
    pub fn new(options: Options) -> Self {
        let tier = if options.tier == Tier::Fast { Tier::Fast } else { Tier::Optimised };
        let options = Options { debugger: false, perf_map: false, jitdump: None, ..options };
        let options =
            Options { ahead_of_time: true, sealed: true, reloadable: false, tier: Tier::Optimised, ..options };
        let (yielded, yielded_names, kept, keeps) = Default::default();
        Self { linker: Linker::new(options), tier, yielded, yielded_names, kept, keeps }
    }

    /// What reads, holds and compiles the units.
    pub fn linker(&self) -> &Arc<Linker> {
        &self.linker
    }

    /// Makes a definition lose, whether or not this link has the one that prevails.
    pub fn give_way(&mut self, unit: UnitId, index: u32) -> Result<()> {
        self.linker.edit(unit)?.undefine(index);
        self.yielded.insert(Definition { unit, index });
        self.yielded_names.insert(Name::from_slice(&self.linker.lock().unit(unit)?.source.name(index)));
        Ok(())
    }

    /// Notes that code outside this link uses or defines `name`.
    pub fn keep(&mut self, name: &[u8]) {
        self.kept.insert(Name::from_slice(name));
    }

    /// Keeps whole classes of definitions visible.
    pub fn keep_all(&mut self, keeps: Keep) {
        self.keeps = keeps;
    }

    /// Keeps `name`, and loads the archive member that defines it. Gives whether some unit does.
    pub fn require(&mut self, name: &[u8]) -> Result<bool> {
        self.keep(name);
        Ok(self.linker.search(LibraryId::MAIN, name)?.is_some())
    }

    /// Compiles all that is live. It binds every name for good, so a link is finished only once.
    pub fn finish(self, output: Output) -> Result<Objects> {
        if output.partitions.get() > MAX_PARTITIONS {
            return Err(Error::new(ErrorKind::Limit, format_args!("there can be at most {MAX_PARTITIONS} partitions")));
        }
        self.linker.on_engine_stack(|| contain(ErrorKind::Internal, || self.write(output)))
    }

    fn write(&self, output: Output) -> Result<Objects> {
        let timer = &self.linker.pipeline.timer;
        let mut program = timer.time("resolve", || Program::new(self, output))?;
        let pieces = program.gather()?;
        let layout = timer.time("partition", || Layout::new(&program, &pieces, output.partitions.get()))?;
        let partitions = self.linker.each_on_a_thread(output.partitions.get(), |number| {
            let bytes = timer.time("write object", || elf::write(&layout, number))?.into();
            Ok(ObjectFile { name: format!("partition-{number}.o"), bytes, stages: stages::of(&layout, number) })
        })?;
        let stored = || pieces.values().filter_map(Piece::stored);
        let bytes = |is_code| {
            stored().filter(|it| (it.class == Class::Code) == is_code).fold(0u64, |sum, it| sum.saturating_add(it.size))
        };
        Ok(Objects {
            files: with_native_objects(&program, partitions),
            undefined: program.undefined(&pieces),
            supplied_code: self.linker.supplied_code(),
            described_functions: stored().filter(|it| it.description.is_some()).count(),
            statistics: Statistics { code_bytes: bytes(true), data_bytes: bytes(false), ..self.linker.statistics() },
        })
    }
}

/// The partitions take the place of the first module.
fn with_native_objects(program: &Program<'_>, mut partitions: Vec<ObjectFile>) -> Vec<ObjectFile> {
    let mut files = Vec::new();
    for (number, (_, source)) in program.inputs.iter().enumerate() {
        match NativeSource::of(&**source) {
            Some(native) if native.module().is_none() => {
                let name = format!("native-{number}-{}.o", plain_stem(source.label()));
                files.push(ObjectFile { name, bytes: native.file().clone(), stages: Vec::new() });
            }
            _ if source.item_count() == 0 => {}
            _ => files.append(&mut partitions),
        }
    }
    files.append(&mut partitions);
    files
}

/// Enough of `folder/name.o` or `archive(name.o)` to recognise it in a linker's message.
fn plain_stem(label: &str) -> String {
    let name = label.trim_end_matches(')').rsplit(['/', '(']).next().unwrap_or_default();
    let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == '.' { letter } else { '_' };
    name.strip_suffix(".o").unwrap_or(name).chars().take(64).map(plain).collect()
}

impl Linker {
    /// Whether a symbol of this name and origin is the system's own.
    pub(crate) fn is_c_library(&self, name: &[u8], origin: Origin) -> bool {
        match self.options.ahead_of_time {
            true => origin == program::IN_LIBRARY,
            false => host_symbol(name).map(Origin::Imported) == Some(origin),
        }
    }
}
