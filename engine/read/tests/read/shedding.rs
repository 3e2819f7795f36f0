//! A large file whose functions' metadata has been freed.

use std::process::Command;

use hotlink_debuginfo::FunctionInfo;
use hotlink_ir::{Flags, Module, Types};
use hotlink_read::{Bytes, Input, debug, ir_in, without_local_metadata};
use tempfile::NamedTempFile;

const FUNCTIONS: usize = 2500;

/// Each function has a variable with a long name, a line and branch weights of its own. Each type has two users.
fn large_file(extra: &str) -> (NamedTempFile, Vec<u8>) {
    let function = |n: usize| {
        let (name, ty, weight) = (format!("v{n}").repeat(60), n / 2, 0.001 + n as f64 * 1e-6);
        let definition =
            if n.is_multiple_of(2) { format!("struct s{ty} {{ int field{ty}; }};") } else { String::new() };
        format!(
            "{definition} void g(int); void f{n}(struct s{ty} *{name}) {{ \
             if (__builtin_expect_with_probability({name}->field{ty}, 1, {weight})) g({n}); }}\n"
        )
    };
    let (source, file) = (NamedTempFile::with_suffix(".c").unwrap(), NamedTempFile::new().unwrap());
    std::fs::write(&source, (0..FUNCTIONS).map(function).collect::<String>() + extra).unwrap();
    let mut clang = Command::new("clang-22");
    clang.args(["-g", "-O1", "-c", "-emit-llvm"]).arg(source.path()).arg("-o").arg(file.path());
    assert!(clang.status().unwrap().success());
    let bytes = std::fs::read(&file).unwrap();
    (file, bytes)
}

fn open(bytes: Bytes, types: &Types) -> Option<Module> {
    if let Ok(Input::Module(module)) = hotlink_read::open(bytes, types) { Some(module) } else { None }
}

/// The lines of a function's instructions, their flags, and the line of its description.
fn facts(module: &Module, types: &Types, number: usize) -> (Vec<u32>, Vec<Flags>, Option<u32>) {
    let id = module.find(format!("f{number}").as_bytes()).unwrap();
    let body = module.function_with_hints(types, id).unwrap().body;
    let (lines, flags) = body.values().map(|value| (body[value].line, body[value].flags)).unzip();
    let annotations = debug::with_locations(module, types, id).unwrap().body.debug;
    let line = annotations.map(|it| it.frames[0].description.downcast_ref::<FunctionInfo>().unwrap().subprogram().line);
    (lines, flags, line)
}

#[test]
#[ignore = "needs clang-22"]
fn metadata_comes_back_while_the_file_has_it() {
    let ((file, bytes), types) = (large_file(""), Types::default());
    let kept = without_local_metadata(bytes.clone(), file.path());
    assert!(kept.len() < bytes.len() / 2, "{} of {}", kept.len(), bytes.len());
    assert!(*ir_in(&kept).unwrap() == *bytes);
    let (whole, shed) = (open(bytes.clone().into(), &types).unwrap(), open(kept.clone(), &types).unwrap());
    for number in (0..FUNCTIONS).step_by(7).chain([FUNCTIONS - 1]) {
        assert_eq!(facts(&shed, &types, number), facts(&whole, &types, number));
    }
    let (lines, flags, line) = facts(&whole, &types, 1);
    assert_eq!(line, Some(2));
    for rewritten in [vec![1; bytes.len()], Vec::new()] {
        std::fs::write(&file, rewritten).unwrap();
        assert!(ir_in(&kept).is_err());
        let left = facts(&shed, &types, 1);
        assert!(left.0 == lines && left.1 != flags && left.2.is_none(), "{left:?}");
    }

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let mut damaged = bytes.clone();
        (0..20).for_each(|_| damaged[random.usize(bytes.len() / 3..bytes.len())] = random.u8(..));
        open(without_local_metadata(damaged, file.path()), &types);
    }
}

#[test]
#[ignore = "needs clang-22"]
fn metadata_that_is_an_argument_stays() {
    let (file, bytes) = large_file("double add(double a) {\n#pragma STDC FENV_ACCESS ON\nreturn a + 1; }");
    assert!(*without_local_metadata(bytes.clone(), file.path()) == *bytes);
}
