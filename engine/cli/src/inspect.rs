//! `hotlink check` and `hotlink emit`, which compile for either architecture and run nothing.

use std::ffi::c_int;
use std::io::Write;
use std::path::PathBuf;

use hotlink::{Engine, Error, ErrorKind, Form, ModuleFile, Options, Result, Triple};

use crate::arguments::{Building, Check, Emit, Reports, Stage, Target};

pub(crate) fn check(arguments: &Check) -> Result<c_int> {
    let (engine, files) = read(&arguments.files, &arguments.building, &arguments.target, arguments.reports)?;
    for file in files {
        file.check()?;
        engine.add(file)?;
    }
    if !arguments.reports.stats {
        crate::report::write(&crate::native_code::listing(&engine.supplied_code()));
    }
    arguments.reports.print(&engine);
    Ok(0)
}

pub(crate) fn emit(arguments: &Emit) -> Result<c_int> {
    let (engine, files) = read(&arguments.files, &arguments.building, &arguments.target, arguments.reports)?;
    let passes: Vec<&str> = arguments.passes.iter().map(String::as_str).collect();
    let form = match arguments.stage {
        _ if !passes.is_empty() => Form::AfterPasses(&passes),
        Stage::Read => Form::Read,
        Stage::Simplified => Form::Simplified,
        Stage::Clif => Form::Clif,
        Stage::Asm => Form::Assembly,
    };
    let text = match &arguments.function {
        None => files.iter().map(|file| file.emit(form)).collect::<Result<String>>()?,
        Some(name) => {
            files.iter().find_map(|file| file.emit_function(name, form).transpose()).unwrap_or_else(|| {
                let files: Vec<_> = arguments.files.iter().map(|file| file.to_string_lossy()).collect();
                let cause = format_args!("no module defines a function `{name}`");
                Err(Error::new(ErrorKind::Undefined, cause).in_file(&files.join(", ")))
            })?
        }
    };
    let (place, written) = match &arguments.output {
        Some(path) => (path.to_string_lossy(), std::fs::write(path, text)),
        None => {
            ("stdout".into(), std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush()))
        }
    };
    written.map_err(|error| Error::new(ErrorKind::Io, error).in_file(&place))?;
    arguments.reports.print(&engine);
    Ok(0)
}

/// Reads the files with an engine for the target that was asked for, or else for the one that they name.
fn read(
    paths: &[PathBuf],
    building: &Building,
    target: &Target,
    reports: Reports,
) -> Result<(Engine, Vec<ModuleFile>)> {
    let first_choice = target.triple.clone().unwrap_or_else(Triple::host);
    let built = building.build(paths, &first_choice)?;
    let read_for = |triple: &Triple| {
        let options = Options::new().verify(true).time_passes(reports.time_passes).target(triple)?;
        let engine = Engine::with_options(building.supply_native_code(building.apply_limits(options), None));
        let files = built.own_modules().map(|module| module.read(&engine)).collect::<Result<Vec<_>>>()?;
        Ok((engine, files))
    };
    let (engine, files) = read_for(&first_choice)?;
    match files.iter().find_map(ModuleFile::target) {
        Some(named) if target.triple.is_none() && named.architecture != Triple::host().architecture => read_for(&named),
        _ => Ok((engine, files)),
    }
}
