//! Which edits of a Rust library are built without the crates that depend on it.

#[path = "../../src/inputs/cargo/interface.rs"]
mod interface;

use interface::{defined_macros, is_confined_to_bodies};

#[test]
fn macros_and_attributes_in_a_body_may_show_an_edit() {
    for (body, is_confined) in [
        ("1", true),
        ("println!(\"{}\", std::vec![1]); if !(1 > 0) {}", true),
        ("log::info!(\"step\"); 1", true),
        ("#![allow(unused)] const N: u8 = 1;", true),
        ("register!(S, 1);", false),
        ("outer! { inner!(); 1 }", false),
        ("assert!({ register![S, 1]; true })", false),
        ("v1::register!(S);", false),
        ("other::vec![1]", false),
        ("write!(S, 1)", false),
        ("const N: u8 = 1; register!(S, N);", false),
        ("#[cfg(v1)] register!(S);", false),
        ("#[derive(Register)] struct S([u8; 1]);", false),
        ("#![inline] 1", false),
        ("#![cfg_attr(all(), inline)] 1", false),
    ] {
        let old = format!("macro_rules! write {{}} pub fn f() {{{body}}}");
        let own = Vec::from_iter(defined_macros(&old));
        assert_eq!(is_confined_to_bodies(&old, &old.replace('1', "2"), &own), is_confined, "{body}");
    }
}
