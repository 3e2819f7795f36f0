//! `hotlink build`: an executable, a shared library or objects, which run without Hotlink.

mod arguments;
mod delivery;
mod driver;
mod leftovers;
mod outside;

use std::ffi::c_int;
use std::path::PathBuf;

use hotlink::lto::{Keep, Lto, Objects};
use hotlink::{Error, ErrorKind, ModuleFile, Options, Result, Tier, Triple};

pub(crate) use self::arguments::Build;
use self::delivery::Delivery;
use self::driver::Driver;
use self::leftovers::Leftovers;
use self::outside::Outside;
use crate::inputs::{Built, Contents};
use crate::report;

pub(crate) fn build(arguments: &Build) -> Result<c_int> {
    let leftovers = Leftovers::new(arguments.work_dir.as_deref(), arguments.keep)?;
    let outcome = produce(arguments, leftovers);
    leftovers.settle();
    outcome.map(|()| 0)
}

fn produce(arguments: &Build, leftovers: &Leftovers) -> Result<()> {
    let delivery = Delivery::new(arguments, leftovers)?;
    let first_choice = arguments.target.triple.clone().unwrap_or_else(Triple::host);
    let built = arguments.building.build(&arguments.files, &first_choice)?;
    let (mut lto, target) = read(arguments, &built, first_choice)?;
    if arguments.objects {
        if !arguments.libraries.names.is_empty() {
            return Err(Error::new(
                ErrorKind::Invalid,
                "`--objects` links with nothing; give an archive by its path, not by `-l`",
            ));
        }
        let objects = compile(arguments, &built, lto)?;
        if arguments.keep {
            leftovers.work.write_objects(&objects)?;
        }
        return delivery.objects(&objects);
    }
    let driver = Driver::find(arguments, &target)?;
    let outside = Outside::find(&driver, &arguments.libraries, &built, &mut lto)?;
    if !arguments.shared && !lto.require("main")? && !outside.defines(b"main") {
        let files: Vec<_> = arguments.files.iter().map(|file| file.to_string_lossy()).collect();
        let cause = "no module defines `main`; use `--shared` or `--objects` for modules that are not a program";
        return Err(Error::new(ErrorKind::Undefined, cause).in_file(&files.join(", ")));
    }
    let objects = compile(arguments, &built, lto)?;
    let paths: Vec<PathBuf> = leftovers.work.write_objects(&objects)?;
    let linked = leftovers.scratch.join("linked");
    driver.link(&paths, &outside.arguments(&objects.undefined), &linked)?;
    delivery.file(&linked)
}

/// Adds the modules to a link for the target that was asked for, or else for the one that they name.
fn read(arguments: &Build, built: &Built, first_choice: Triple) -> Result<(Lto, Triple)> {
    let read_for = |target: Triple| {
        let lto = Lto::new(options(arguments, &target)?);
        let files = built.modules.iter().map(|module| match &module.contents {
            Contents::File(path, _) => lto.read_file(path),
            Contents::Bytes(bytes) => lto.read_bytes(&module.name, bytes.as_slice()),
        });
        files.collect::<Result<Vec<_>>>().map(|files| (files, lto, target))
    };
    let (mut files, mut lto, mut target) = read_for(first_choice)?;
    if let Some(named) = files.iter().find_map(ModuleFile::target)
        && arguments.target.triple.is_none()
        && named.architecture != target.architecture
    {
        (files, lto, target) = read_for(named)?;
    }
    arguments.cpu.require_suits(&target)?;
    built.wrapped.iter().for_each(|name| lto.wrap(name));
    files.into_iter().try_for_each(|file| lto.add(file)).map(|()| (lto, target))
}

fn options(arguments: &Build, target: &Triple) -> Result<Options> {
    let options = Options::new().target(target)?.cpu(arguments.cpu.into()).debug_info(!arguments.no_debug_info);
    let options = arguments.building.apply_limits(options);
    let options = options.tier(if arguments.no_optimise { Tier::Fast } else { Tier::Optimised });
    let options = arguments.cache.apply(options).time_passes(arguments.reports.time_passes);
    let options = arguments.building.jobs.into_iter().fold(options, |it, jobs| it.worker_threads(jobs.get() - 1));
    Ok(arguments.building.supply_native_code(options, arguments.cache.folder.as_deref()))
}

fn compile(arguments: &Build, built: &Built, mut lto: Lto) -> Result<Objects> {
    built.roots.iter().try_for_each(|name| lto.require(name).map(drop))?;
    for name in &arguments.exports {
        if !lto.require(name.as_encoded_bytes())? {
            return Err(Error::new(
                ErrorKind::Undefined,
                format_args!("no module defines `{}`, which is to be exported", name.display()),
            ));
        }
    }
    lto.keep_all(match arguments.exports.is_empty() {
        true if arguments.objects => Keep::All,
        true if arguments.shared || arguments.export_all => Keep::Exported,
        _ => Keep::Named,
    });
    lto.set_partitions(arguments.partitions);
    lto.set_stages(arguments.keep);
    let objects = lto.compile()?;
    if arguments.cache.folder.is_some() && objects.described_functions != 0 {
        report::error(&"functions with debug information are not cached; `--no-debug-info` leaves that out");
    }
    arguments.reports.print_link(&objects);
    Ok(objects)
}
