//! A host that reloads a plug-in: a thermostat whose state, and the pointer that the host has to it, outlive each edit.
//!
//! The plug-in is LLVM text, so that this needs no compiler. Bitcode from clang or rustc is reloaded in the same way.

use hotlink::{Engine, ErrorKind, Options, Reloaded, Result};

/// What the plug-in exports: it takes a temperature, and gives the power for the heater.
type Regulate = fn(i32) -> i32;

const FIRST: &str = include_str!("on_or_off.ll");
const SECOND: &str = include_str!("proportional.ll");
const THIRD: &str = include_str!("with_memory.ll");

extern "C-unwind" fn report(readings: i32, power: i32) {
    println!("  reading {readings}: power {power}");
}

fn summarise(reloaded: &Reloaded) {
    let list = |names: Vec<Vec<u8>>| names.iter().map(|name| hotlink::demangle(name)).collect::<Vec<_>>();
    let (changed, added, kept) = (list(reloaded.changed()), list(reloaded.added()), list(reloaded.kept()));
    println!("reloaded: changed {changed:?}, added {added:?}, kept {kept:?}");
}

fn main() -> Result<()> {
    let engine = Engine::with_options(Options::new().reloadable(true));
    engine.define_function::<fn(i32, i32)>("report", report)?;
    let plugin = engine.add_text("thermostat.ll", FIRST)?;
    let edit = |text: &'static str| -> Result<_> {
        Ok(engine.replacement().module(&plugin, engine.read_bytes("thermostat.ll", text)?))
    };

    // SAFETY: every version of the plug-in is ours, and only computes and calls `report`. Nothing of it is running
    // between the calls, so its old code can be freed.
    unsafe {
        // The host looks the function up once, and keeps a plain pointer.
        let regulate = engine.function::<Regulate>("regulate")?.raw();
        assert_eq!(regulate(18), 100);

        // Other code, and the same state: the count of readings goes on.
        summarise(&edit(SECOND)?.commit()?);
        assert_eq!(regulate(18), 40);

        // The third version adds a field to the state, which the old bytes do not have.
        let refusal = edit(THIRD)?.commit().unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Incompatible);
        println!("refused: {refusal}");
        assert_eq!(regulate(19), 20);

        // So the host says how to convert them. The new field keeps its initial value.
        let keep_old_fields = |old: &[u8], new: &mut [u8]| {
            new[..old.len()].copy_from_slice(old);
            Ok(())
        };
        summarise(&edit(THIRD)?.migrate("thermostat", keep_old_fields).commit()?);
        assert_eq!((regulate(19), regulate(19)), (21, 22));
        engine.reclaim();
    }
    Ok(())
}
