//! `hotlink check` and `hotlink emit`, which compile for either architecture and run nothing.

use std::ffi::c_int;
use std::path::PathBuf;

use hotlink::{Engine, Form, ModuleFile, Options, Result};

use crate::arguments::{Building, Check, Emit, Reports, Stage, Target};
use crate::errors::{io_error, require_replaceable, undefined_in};
use crate::inputs::Project;
use crate::{report, tables};

pub(crate) fn check(arguments: &Check) -> Result<c_int> {
    let (engine, files) = read(&arguments.files, &arguments.building, &arguments.target, arguments.reports)?;
    for file in files {
        file.check()?;
        engine.add(file)?;
    }
    if !arguments.reports.stats {
        report::write(&tables::supplied_code(&engine.supplied_code()));
    }
    arguments.reports.print(&engine);
    Ok(0)
}

pub(crate) fn emit(arguments: &Emit) -> Result<c_int> {
    arguments.output.iter().try_for_each(|output| require_replaceable(output, &arguments.files))?;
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
            let missing = || undefined_in(&arguments.files, format_args!("no module defines a function `{name}`"));
            files.iter().find_map(|file| file.emit_function(name, form).transpose()).ok_or_else(missing)??
        }
    };
    match &arguments.output {
        Some(path) => std::fs::write(path, text).map_err(|error| io_error(error, path))?,
        None => report::print(&text)?,
    }
    arguments.reports.print(&engine);
    Ok(0)
}

fn read(
    paths: &[PathBuf],
    building: &Building,
    target: &Target,
    reports: Reports,
) -> Result<(Engine, Vec<ModuleFile>)> {
    let built = Project::new(paths, building, &target.for_sources()?)?.without_main().build_aloud()?;
    let read = target.read(|triple| {
        let options = Options::new().verify(true).time_passes(reports.time_passes).target(triple)?;
        let engine = Engine::with_options(building.apply(options, None));
        let files = built.own_modules().map(|module| module.read(&engine)).collect::<Result<_>>()?;
        Ok((engine, files))
    });
    read.map(|(engine, files, _)| (engine, files))
}
