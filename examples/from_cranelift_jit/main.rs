//! One program, `program.rs`, on cranelift-jit and on Hotlink. Only the import differs.

mod before {
    use cranelift_jit::{JITBuilder, JITModule};
    include!("program.rs");
}

mod after {
    use hotlink::clif::{JITBuilder, JITModule};
    include!("program.rs");
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (before, after) = (before::run()?, after::run()?);
    println!("cranelift-jit: {before}\nHotlink:       {after}");
    assert_eq!((before, after), (42, 42));
    Ok(())
}
