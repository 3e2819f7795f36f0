//! Finding the host's symbols.

use std::path::Path;

use hotlink_runtime::{Error, SharedLibrary, host_symbol, is_host_thread_local};

use crate::harness::*;

#[test]
fn a_name_gives_the_version_that_a_native_link_would() {
    let versioned = [
        ("realpath", address!(libc::realpath)),
        ("pthread_cond_wait", address!(libc::pthread_cond_wait)),
        ("posix_spawn", address!(libc::posix_spawn)),
        ("glob", address!(libc::glob)),
    ];
    for (name, address) in versioned {
        assert_eq!(host_symbol(name.as_bytes()), Some(address), "{name}");
    }
}

#[test]
fn statically_linked_helpers_are_found() {
    for name in ["__muloti4", "__truncsfhf2", "__stack_chk_fail_local"] {
        assert!(host_symbol(name.as_bytes()).is_some(), "{name}");
    }
    assert_eq!(host_symbol(b"__cpu_model").is_some(), cfg!(target_arch = "x86_64"));
}

#[test]
fn a_missing_name_leaves_no_trace() {
    for name in [&b"no such symbol"[..], b"", b"malloc\0x", b"\xff"] {
        assert_eq!(host_symbol(name), None);
        assert!(unsafe { libc::dlerror() }.is_null());
    }
}

#[test]
fn thread_locals_are_told_from_other_symbols() {
    assert!(is_host_thread_local(host_symbol(b"errno").unwrap()));
    assert!(!is_host_thread_local(host_symbol(b"stdout").unwrap()));
}

#[test]
fn a_library_keeps_its_symbols_to_itself() {
    let library = unsafe { SharedLibrary::open(Path::new("libresolv.so.2")) }.unwrap();
    assert!(library.symbol(b"inet_net_pton").is_some() && host_symbol(b"inet_net_pton").is_none());
    let missing = unsafe { SharedLibrary::open(Path::new("libmissing.so")) };
    assert!(matches!(missing, Err(Error::Library(message)) if message.contains("libmissing.so")));
}
