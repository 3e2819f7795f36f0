#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    hotlink_fuzz::object(input);
});
