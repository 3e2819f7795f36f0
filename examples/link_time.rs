//! What a linker does with bitcode: it reads the symbols, decides about each, and links the objects that it gets back.
//!
//! `cargo run --example link_time` builds and runs a small program. Give it `OUT FILE…` to build those modules instead.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use hotlink::lto::{Lto, Resolution, WorkFolder};
use hotlink::{ModuleFile, Options, demangle};

const MAIN: &str = r#"
    @format = private constant [16 x i8] c"the area is %d\0A\00"
    declare i32 @printf(ptr, ...)
    declare i32 @square(i32)

    define weak i32 @side() {
      ret i32 1
    }

    define i32 @main() {
      %side = call i32 @side()
      %area = call i32 @square(i32 %side)
      call i32 (ptr, ...) @printf(ptr @format, i32 %area)
      ret i32 0
    }"#;

const SHAPES: &str = "
    define i32 @side() {
      ret i32 12
    }

    define i32 @square(i32 %x) {
      %y = mul i32 %x, %x
      ret i32 %y
    }";

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome<()> {
    let (lto, folder) = (Lto::new(Options::new()), WorkFolder::temporary()?);
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(std::path::absolute).collect::<Result<_, _>>()?;
    if let [output, inputs @ ..] = &paths[..] {
        let files = inputs.iter().map(|path| lto.read_file(path)).collect::<Result<_, _>>()?;
        return link(lto, files, &folder, output);
    }
    let files = vec![lto.read_bytes("main.ll", MAIN)?, lto.read_bytes("shapes.ll", SHAPES)?];
    let program = folder.scratch()?.join("program");
    link(lto, files, &folder, &program)?;
    succeed(&mut Command::new(program))
}

fn link(mut lto: Lto, files: Vec<ModuleFile>, folder: &WorkFolder, output: &Path) -> Outcome<()> {
    let winners = choose_definitions(&files)?;
    for (number, file) in files.into_iter().enumerate() {
        lto.add_resolved(file, |symbol| {
            let prevails = winners.get(&symbol.name).is_some_and(|&(winner, _)| winner == number);
            // Only the C library's start-up code is outside the modules.
            Resolution::new().prevails(prevails).visible(symbol.name == b"main")
        })?;
    }
    let objects = lto.compile()?;
    println!("functions compiled: {}", objects.statistics.functions_compiled());
    objects.undefined.iter().for_each(|name| println!("left to the linker: {}", demangle(name)));
    succeed(Command::new("cc").args(folder.write_objects(&objects)?).args(["-lm", "-o"]).arg(output))
}

/// For each name, the file with its strong definition or else its first weak one, and whether that is weak.
fn choose_definitions(files: &[ModuleFile]) -> Outcome<HashMap<Vec<u8>, (usize, bool)>> {
    let mut winners = HashMap::new();
    for (number, file) in files.iter().enumerate() {
        for symbol in file.symbols()?.into_iter().filter(|symbol| symbol.defined && !symbol.local) {
            match winners.get(&symbol.name) {
                Some((_, false)) if !symbol.weak => {
                    return Err(format!("`{}` is defined twice", demangle(&symbol.name)).into());
                }
                Some(_) if symbol.weak => {}
                _ => drop(winners.insert(symbol.name, (number, symbol.weak))),
            }
        }
    }
    Ok(winners)
}

fn succeed(command: &mut Command) -> Outcome<()> {
    let status = command.status()?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} ended with {status}").into()) }
}
