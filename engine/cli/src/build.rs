//! `hotlink build`: an executable, a shared library or objects, which run without Hotlink.

mod arguments;
mod delivery;
mod driver;
mod leftovers;
mod outside;

use std::ffi::c_int;

use hotlink::lto::{Keep, Lto, Objects};
use hotlink::{Options, Result, Tier, Triple};

pub(crate) use self::arguments::Build;
use self::delivery::Delivery;
use self::driver::Driver;
use self::leftovers::Leftovers;
use self::outside::Outside;
use crate::errors::{mistake, undefined_in};
use crate::inputs::{Built, Contents, Project};
use crate::report;

pub(crate) fn build(arguments: &Build) -> Result<c_int> {
    let leftovers = Leftovers::new(arguments.work_dir.as_deref(), arguments.keep)?;
    let outcome = produce(arguments, leftovers);
    leftovers.settle();
    outcome.map(|()| 0)
}

fn produce(arguments: &Build, leftovers: &Leftovers) -> Result<()> {
    if arguments.objects && !arguments.libraries.names.is_empty() {
        return Err(mistake("`--objects` links with nothing; give an archive by its path, not by `-l`"));
    }
    let (delivery, is_program) = (Delivery::new(arguments, leftovers)?, !arguments.objects && !arguments.shared);
    let project = Project::new(&arguments.files, &arguments.building, &arguments.target.for_sources()?)?;
    let built = if is_program { project } else { project.without_main() }.build_aloud()?;
    let (mut lto, target) = read(arguments, &built)?;
    if arguments.objects {
        let objects = compile(arguments, &built, lto)?;
        if arguments.keep {
            leftovers.write_objects(&objects)?;
        }
        return delivery.objects(&objects);
    }
    let driver = Driver::find(arguments, &target)?;
    let outside = Outside::find(&driver, &arguments.libraries, &built, &mut lto)?;
    if is_program && !lto.require("main")? && !outside.defines(b"main") {
        let cause = "no module defines `main`; use `--shared` or `--objects` for modules that are not a program";
        return Err(undefined_in(&arguments.files, cause));
    }
    let objects = compile(arguments, &built, lto)?;
    let linked = leftovers.scratch.join("linked");
    driver.link(&leftovers.write_objects(&objects)?, &outside.arguments(&objects.undefined), &linked)?;
    delivery.file(&linked)
}

/// A link that has the modules, and its target.
fn read(arguments: &Build, built: &Built) -> Result<(Lto, Triple)> {
    let (mut lto, files, target) = arguments.target.read(|target| {
        let lto = Lto::new(options(arguments, target)?);
        let files = built.modules.iter().map(|module| match &module.contents {
            Contents::File(path, _) => lto.read_file(path),
            Contents::Bytes(bytes) => lto.read_bytes(&module.name, bytes.as_slice()),
        });
        files.collect::<Result<_>>().map(|files| (lto, files))
    })?;
    arguments.cpu.require_suits(&target)?;
    built.wrapped.iter().for_each(|name| lto.wrap(name));
    files.into_iter().try_for_each(|file| lto.add(file)).map(|()| (lto, target))
}

fn options(arguments: &Build, target: &Triple) -> Result<Options> {
    let options = Options::new().target(target)?.cpu(arguments.cpu.into()).debug_info(!arguments.no_debug_info);
    let options = options.tier(if arguments.no_optimise { Tier::Fast } else { Tier::Optimised });
    let options = arguments.cache.apply(options).time_passes(arguments.reports.time_passes);
    let options = arguments.building.jobs.into_iter().fold(options, |it, jobs| it.worker_threads(jobs.get() - 1));
    Ok(arguments.building.apply(options, arguments.cache.folder.as_deref()))
}

fn compile(arguments: &Build, built: &Built, mut lto: Lto) -> Result<Objects> {
    built.roots.iter().try_for_each(|name| lto.require(name).map(drop))?;
    for name in &arguments.exports {
        if !lto.require(name.as_encoded_bytes())? {
            let cause = format_args!("no module defines `{}`, which is to be exported", name.display());
            return Err(undefined_in(&arguments.files, cause));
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
