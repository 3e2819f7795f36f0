//! The system's compiler driver, which knows the start-up files and runs the linker.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use hotlink::{Error, ErrorKind, Result, Triple};

use super::Build;
use crate::errors::mistake;
use crate::{report, toolchain};

pub(super) struct Driver<'a> {
    arguments: &'a Build,
    program: PathBuf,
    /// What makes clang work for the target.
    target_flag: Option<String>,
}

impl<'a> Driver<'a> {
    pub(super) fn find(arguments: &'a Build, target: &Triple) -> Result<Self> {
        if arguments.cc.is_none() && !["gnu", "unknown"].contains(&&*target.environment.to_string()) {
            return Err(mistake(format_args!("the usual driver links with glibc; name one for {target} with `--cc`")));
        }
        let cross = format!("{}-linux-gnu-gcc", target.architecture);
        let names: &[&str] =
            if target.architecture == Triple::host().architecture { &["cc", "gcc"] } else { &[&cross] };
        let usual = || names.iter().find_map(toolchain::find).or_else(|| toolchain::find_clang().ok());
        let program = arguments.cc.clone().or_else(usual).ok_or_else(|| {
            let cause = format_args!(
                "there is no `{}` on PATH to link with; install it, or use `--cc` or `--objects`",
                names[0]
            );
            Error::new(ErrorKind::Io, cause)
        })?;
        let is_clang = program.file_name().is_some_and(|name| name.as_bytes().starts_with(b"clang"));
        Ok(Self { arguments, program, target_flag: is_clang.then(|| toolchain::target_flag(target)) })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.target_flag);
        command
    }

    /// The folders in which it has the linker look for libraries.
    pub(super) fn library_folders(&self) -> Result<Vec<PathBuf>> {
        let mut command = self.command();
        command.env("LC_ALL", "C").args(&self.arguments.link_arguments).arg("-print-search-dirs");
        let answer = toolchain::run(&mut command)?.stdout;
        let list = answer.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"libraries: ="));
        Ok(list.into_iter().flat_map(|list| std::env::split_paths(OsStr::from_bytes(list))).collect())
    }

    /// `objects` and `output` are absolute.
    pub(super) fn link(&self, objects: &[PathBuf], libraries: &[OsString], output: &Path) -> Result<()> {
        let (arguments, mut command) = (self.arguments, self.command());
        let is_static = arguments
            .link_arguments
            .iter()
            .any(|it| it.as_bytes().starts_with(b"-static") && it != "-static-libstdc++" && it != "-static-libgcc");
        command.args(if arguments.shared { Some("-shared") } else { (!is_static).then_some("-pie") });
        command.args(["-fno-lto", "-Wl,--discard-locals", "-o"]).arg(output).args(objects);
        command.args(arguments.export_all.then_some("-rdynamic"));
        for name in arguments.exports.iter().filter(|_| !arguments.shared) {
            command.arg("-Xlinker").arg(OsString::from_iter([OsStr::new("--export-dynamic-symbol="), name]));
        }
        let linked = toolchain::run(command.args(&arguments.link_arguments).args(libraries))?;
        report::write(&String::from_utf8_lossy(&[linked.stdout, linked.stderr].concat()));
        let cause = match linked.status.code() {
            Some(0) if output.exists() => return Ok(()),
            Some(0) => format!("`{}` wrote nothing", self.program.display()),
            Some(_) => format!("`{}` could not link it; fix the errors above", self.program.display()),
            None => format!("`{}` ended with {}", self.program.display(), linked.status),
        };
        Err(mistake(cause).in_file(&arguments.output.to_string_lossy()))
    }
}
