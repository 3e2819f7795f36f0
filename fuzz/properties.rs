//! What must hold of any bytes that a reader is given. Each property panics if it fails, and otherwise tells whether
//! the input was accepted. The fuzz targets are shims over them, and `tests/api/damage.rs` runs them seeded.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, LazyLock, Mutex};

use hotlink::{Bytes, CacheStore, Digest, Engine, Error, ErrorKind, Limit, Options, Result, Tier, Triple};
use hotlink_debuginfo::dwarf::{self, Batch, PlacedVariable, Storage};
use hotlink_debuginfo::{Blob, Extent, File, Global, Language, TypeStore, Unit};
use hotlink_ir::Architecture;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Bitcode is compiled and linked, or refused, through no fault of the engine's.
pub fn bitcode(input: &[u8]) -> bool {
    file(input, b"BC\xc0\xde")
}

/// The same for LLVM text. The first line keeps it from being taken for CLIF, which Cranelift parses.
pub fn text(input: &[u8]) -> bool {
    file(&[b"source_filename = \"\"\n", input].concat(), b"")
}

/// The same for an ELF object.
pub fn object(input: &[u8]) -> bool {
    file(input, b"\x7fELF")
}

/// The same for an archive.
pub fn archive(input: &[u8]) -> bool {
    file(input, b"!<arch>\n")
}

/// The length picks the settings, so that the input itself stays a file that the command reads.
fn file(input: &[u8], magic: &[u8]) -> bool {
    let has = |bit: u32| xxh3_64(&input.len().to_le_bytes()) >> bit & 1 == 1;
    let tier = if has(2) {
        Tier::Optimised
    } else if has(0) {
        Tier::Fast
    } else {
        Tier::Counting
    };
    let attempt = |options: Options| {
        let options = options.tier(tier).debug_info(has(1));
        let options = options.limit(Limit::Expansion, 20_000).limit(Limit::DataExpansion, 1 << 20);
        without_faults(options, |engine| {
            let file = engine.read_bytes("input", input)?;
            file.symbols()?;
            file.check()?;
            engine.add(file)?;
            // Most modules name what nothing here defines.
            engine.prepare_all().or_else(|error| if is_fault(&error) { Err(error) } else { Ok(()) })
        })
    };
    let targets = [Architecture::X86_64, Architecture::Aarch64].map(|it| it.triple().parse::<Triple>().unwrap());
    let accepts = |target: &&Triple| attempt(Options::new().target(target).unwrap());
    input.starts_with(magic) && targets.iter().filter(accepts).count() > 0
}

fn is_fault(error: &Error) -> bool {
    error.kind() == ErrorKind::Internal || error.cause().contains("panicked")
}

/// Fails also on a fault that the engine contains or works around. Nothing may run JIT code.
fn without_faults(options: Options, work: impl FnOnce(&Engine) -> Result<()>) -> bool {
    let notices = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&notices);
    let options = options.on_notice(move |notice| heard.lock().unwrap().push(notice.clone()));
    let outcome = work(&Engine::with_options(options.verify(true).worker_threads(0)));
    for error in notices.lock().unwrap().iter().chain(outcome.as_ref().err()) {
        assert!(!is_fault(error), "{error}");
    }
    outcome.is_ok()
}

/// A blob of types is refused, or can be merged, extracted and written as DWARF. Its checksum is mended first.
pub fn type_blob(input: &[u8]) -> bool {
    let Some((header, body)) = input.split_first_chunk::<16>() else { return false };
    let Ok(blob) = Blob::from_bytes(&[&header[..8], &xxh3_64(body).to_le_bytes(), body].concat()) else { return false };
    let store = TypeStore::new();
    let [map, _] = [(); 2].map(|()| store.merge(&blob).unwrap());
    let types = map.as_slice();
    let extracted = store.extract(types, Extent::Declarations).unwrap();
    Blob::from_bytes(&extracted.0.to_bytes()).unwrap();
    let Some(&first) = types.first() else { return true };
    let unit = Unit::new(File::new("/src", "a.cpp"), Language::Cpp, "");
    let unit = Unit { retained: types.into(), environment: types.last().copied(), ..unit };
    let scope = types[xxh3_64(body) as usize % types.len()];
    let global = Global { scope: Some(scope), ..Global::new(unit.into(), "v", first, 1) };
    let variables = [PlacedVariable { symbol: "", storage: Storage::OptimisedOut, size: 0, debug: Some(&global) }];
    dwarf::write_object(&store, &Batch::new(Architecture::X86_64, &[], &variables)).unwrap();
    true
}

/// A program is loaded from a damaged cache and linked. The checksums are mended, so its code must not run.
///
/// Only one build reads the entries that it wrote. So the input is not an entry, but edits to this build's: each is
/// two bytes of position, and a byte to flip bits with.
pub fn cache_entry(input: &[u8]) -> bool {
    static FILLED: LazyLock<Packs> = LazyLock::new(|| {
        let store = Store::default();
        assert!(prepare_from(store.clone()));
        store.0.lock().unwrap().clone()
    });
    let mut packs = FILLED.clone();
    let mut bytes: Vec<&mut u8> = packs.values_mut().flatten().collect();
    for &[low, high, flips] in input.as_chunks().0 {
        let position = usize::from(u16::from_le_bytes([low, high])) % bytes.len();
        *bytes[position] ^= flips;
    }
    packs.iter_mut().for_each(|(key, pack)| _ = mend_checksums(key, pack));
    prepare_from(Store(Arc::new(Mutex::new(packs))))
}

fn prepare_from(store: Store) -> bool {
    without_faults(Options::new().cache_store(store), |engine| {
        engine.add_text("main.ll", include_str!("../tests/api/cache/main.ll"))?;
        engine.add_text("library.ll", include_str!("../tests/api/cache/library.ll"))?;
        engine.prepare_all()
    })
}

/// A record is its length, the checksum of the rest, and the rest.
fn mend_checksums(key: &[u8], mut pack: &mut [u8]) -> Option<()> {
    let seed = u64::from_le_bytes(*key.first_chunk()?);
    loop {
        let length = u32::from_le_bytes(*pack.first_chunk()?) as usize;
        let (header, rest) = pack.split_off_mut(..length)?.split_first_chunk_mut::<12>()?;
        header[4..].copy_from_slice(&xxh3_64_with_seed(rest, seed).to_le_bytes());
    }
}

type Packs = BTreeMap<Vec<u8>, Vec<u8>>;

#[derive(Clone, Default)]
struct Store(Arc<Mutex<Packs>>);

impl CacheStore for Store {
    fn load(&self, key: Digest) -> io::Result<Option<Bytes>> {
        Ok(self.0.lock().unwrap().get(&key.0[..]).map(|pack| pack.clone().into()))
    }

    fn append(&self, key: Digest, bytes: &[u8]) -> io::Result<()> {
        self.0.lock().unwrap().entry(key.0.into()).or_default().extend(bytes);
        Ok(())
    }

    /// Repairs are of no use to an engine that runs once.
    fn replace(&self, _: Digest, _: &[u8]) -> io::Result<()> {
        Ok(())
    }
}
