//! Runs a module as Hotlink compiles it and as LLVM does, on both architectures, and compares what they do.
//!
//! The module defines functions named `@own.…`, and may declare and call their twins, `@peer.…`. Each `@own.test.…`
//! takes nothing, reads the bytes of `@input` and writes to `@output`. `tests/native/driver.cpp` runs it for many
//! inputs: as LLVM's code calling LLVM's, as Hotlink's calling LLVM's, and as LLVM's calling Hotlink's.
//!
//! Artefacts go through the system's assembler and linker, so this needs nothing else of the engine.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use hotlink_codegen::{Artefact, Cpu, Effort, Reference, Symbol, Target};
use hotlink_ir::{Architecture, Module};
use object::elf;

use crate::modules::{EFFORTS, Source, directive, inputs, name, targets, verified};

#[test]
#[ignore = "needs llc-22, clang++-22 and QEMU"]
fn files_do_what_llvms_code_does() {
    for path in inputs("native") {
        let text = fs::read_to_string(&path).unwrap();
        let needs_avx = directive(&text, "needs") == Some("avx");
        for architecture in targets(&text).filter(|_| !needs_avx || has_avx()) {
            compare(&path.to_string_lossy(), &text, architecture);
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn has_avx() -> bool {
    is_x86_feature_detected!("avx")
}

#[cfg(not(target_arch = "x86_64"))]
fn has_avx() -> bool {
    false
}

/// Compiles a module at every effort, which is as far as a test gets without LLVM.
pub(crate) fn compile(text: &str, architecture: Architecture) {
    for effort in EFFORTS {
        assembly(text, &Target::new(architecture, Cpu::Baseline), effort);
    }
}

#[test]
fn files_compile() {
    for path in inputs("native") {
        let text = fs::read_to_string(path).unwrap();
        targets(&text).for_each(|architecture| compile(&text, architecture));
    }
}

pub(crate) fn compare(title: &str, text: &str, architecture: Architecture) {
    let folder = tempfile::tempdir().unwrap();
    let triple = format!("{}-linux-gnu", name(architecture));
    let write = |file: &str, text: &str| fs::write(folder.path().join(file), text).unwrap();
    let run = |program: &str, args: &[&str]| {
        let output = Command::new(program).args(args).current_dir(&folder).output().expect(program);
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{title} on {triple}: {program} {args:?}: {}\n{said}", output.status);
    };
    let tests = text.lines().filter_map(|line| line.strip_prefix("define void @own.test.")?.split('(').next());
    write(
        "tests.inc",
        &tests.enumerate().map(|(index, test)| format!("TEST({index}, \"{test}\")\n")).collect::<String>(),
    );
    let driver = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/native/driver.cpp");
    let target = format!("--target={triple}");
    run("clang++-22", &[&target, "-fPIC", "-I.", "-c", &driver.to_string_lossy()]);
    for (own, peer) in [("reference", "native"), ("native", "hotlink")] {
        write(&format!("{own}.ll"), &rename(text, own, peer));
        run("llc-22", &["-O1", "-mtriple", &triple, "-relocation-model=pic", "-filetype=obj", &format!("{own}.ll")]);
    }
    for (effort, cpu) in [(Effort::Fast, Cpu::Host), (Effort::Plain, Cpu::Baseline), (Effort::Optimised, Cpu::Host)] {
        let file = format!("{effort:?}.s");
        write(&file, &assembly(text, &Target::new(architecture, cpu), effort));
        let program = format!("./{effort:?}");
        run("clang++-22", &[&target, "-Wl,-z,notext", "driver.o", "reference.o", "native.o", &file, "-o", &program]);
        if architecture == Architecture::HOST {
            run(&program, &[]);
        } else {
            run(&format!("qemu-{}", name(architecture)), &["-L", &format!("/usr/{triple}"), &program]);
        }
    }
}

fn rename(text: &str, own: &str, peer: &str) -> String {
    text.replace("@own.", &format!("@{own}.")).replace("@peer.", &format!("@{peer}."))
}

/// The module's artefacts as assembly text, with a table of their unwind fragments for the driver.
fn assembly(text: &str, target: &Target, effort: Effort) -> String {
    let source = Source::parse(&rename(text, "hotlink", "native"));
    let (mut code, mut frames) = (String::from(".text\n"), String::new());
    for (id, compiled) in source.compile(target, verified(effort)) {
        let name = source.module.display_name(id);
        let artefact = compiled.unwrap_or_else(|error| panic!("{name} for {target:?}: {error}")).artefact;
        write_artefact(&mut code, &name, &artefact, &source.module).unwrap();
        frames += &format!(".quad {name} + {}\n", artefact.eh_frame);
    }
    code + ".data\n.globl frames\nframes:\n" + &frames + ".quad 0\n.section .note.GNU-stack, \"\", @progbits\n"
}

fn write_artefact(text: &mut String, name: &str, artefact: &Artefact, module: &Module) -> std::fmt::Result {
    writeln!(text, ".globl {name}\n.type {name}, @function\n.balign {}\n{name}:", artefact.align.bytes())?;
    for row in artefact.bytes.chunks(32) {
        writeln!(text, ".byte {}", row.iter().map(u8::to_string).collect::<Vec<_>>().join(","))?;
    }
    for relocation in &artefact.relocations {
        let target = match relocation.target {
            Reference::TlsGetAddr => "__tls_get_addr".into(),
            Reference::Own => name.into(),
            Reference::Slot(index) | Reference::Address(index) | Reference::ThreadLocal(index) => {
                match &artefact.symbols[index as usize] {
                    &Symbol::Global(id) => module.display_name(id),
                    Symbol::Library(name) => (**name).into(),
                    other => panic!("{other:?} is not from LLVM's IR"),
                }
            }
        };
        if let Reference::ThreadLocal(_) = relocation.target {
            writeln!(text, ".type {target}, @tls_object")?;
        }
        let kind = relocation_name(relocation.kind);
        writeln!(text, ".reloc {name} + {}, {kind}, {target} + {}", relocation.offset, relocation.addend)?;
    }
    Ok(())
}

fn relocation_name(kind: u32) -> &'static str {
    macro_rules! names {
        ($($name:ident)*) => {
            match kind {
                $(elf::$name => stringify!($name),)*
                _ => panic!("the relocation {kind} is not in the code model"),
            }
        };
    }
    names!(
        R_X86_64_64 R_X86_64_GOTPCREL R_X86_64_PLT32 R_X86_64_TLSGD
        R_AARCH64_ABS64 R_AARCH64_ADR_GOT_PAGE R_AARCH64_LD64_GOT_LO12_NC R_AARCH64_TLSDESC_ADR_PAGE21
        R_AARCH64_TLSDESC_LD64_LO12 R_AARCH64_TLSDESC_ADD_LO12 R_AARCH64_TLSDESC_CALL
    )
}
