#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| _ = hotlink_fuzz::object(input));
