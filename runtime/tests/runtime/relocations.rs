//! References to near, far and missing targets.

use hotlink_runtime::{Access, Error, RelocationFault, Runtime, Stub, Target, Usage};

use crate::arch::{self, constant};
use crate::harness::*;

extern "C" fn double(value: usize) -> usize {
    2 * value
}

fn stub_for(runtime: &Runtime, function: usize) -> Stub {
    runtime.new_stub(0).inspect(|&stub| unsafe { runtime.set_slot(stub, function) }).unwrap()
}

#[test]
fn a_got_load_is_relaxed_only_when_its_target_is_near() {
    let runtime = runtime();
    let near = runtime.new_data(3, 1, Access::Writable).unwrap().address() + 1;
    for address in [near, 0, 1, near + (1 << 33), address!(double), usize::MAX] {
        let code = arch::load_from_got(Target::Address(address)).place(&runtime).address();
        assert_eq!(call(code), address);
        assert_eq!(arch::is_relaxed(&bytes_at(code, 8)), address == near);
    }
    let own = arch::load_from_got(Target::Own).place(&runtime).address();
    assert_eq!(call(own), own);
    assert_eq!(arch::compute_address(Target::Address(near)).run(&runtime), near + 5);
}

#[test]
fn a_got_load_of_a_slot_follows_the_slot() {
    let runtime = runtime();
    let stub = stub_for(&runtime, address!(double));
    let load = arch::load_from_got(Target::Slot(stub.slot())).place(&runtime).address();
    assert_eq!(call(load), address!(double));
    assert_eq!(call_with(stub.address(), [4, 0, 0]), 8);
    unsafe { runtime.set_slot(stub, 1234) };
    assert_eq!(call(load), 1234);
}

#[test]
fn branches_reach_every_kind_of_target() {
    let runtime = runtime();
    let (near, far) = (Target::Address(constant(21).place(&runtime).address()), Target::Address(address!(double)));
    let slot = Target::Slot(stub_for(&runtime, address!(double)).slot());
    for (first, second, result) in [(near, near, 21), (near, far, 42), (near, slot, 42), (far, far, 4), (slot, far, 4)]
    {
        assert_eq!(call_with(arch::call_then_jump(first, second).place(&runtime).address(), [1, 0, 0]), result);
    }
}

#[test]
fn branches_span_more_than_128_mib() {
    let runtime = runtime();
    let callee = constant(6).place(&runtime).address();
    runtime.new_data(200 << 20, 8, Access::Writable).unwrap();
    let caller = arch::call_then_jump(Target::Address(callee), Target::Address(callee)).padded(1 << 20).place(&runtime);
    assert!(caller.address() - callee > 200 << 20);
    assert_eq!(call(caller.address()), 6);
}

#[test]
fn data_holds_absolute_and_relative_addresses() {
    for runtime in both_backings() {
        let data = runtime.new_data(32, 8, Access::ReadOnly).unwrap();
        let (start, far) = (data.address() + 8, address!(double));
        let near = stub_for(&runtime, far).address();
        let blob = Blob::new(vec![0; 24])
            .refer(0, arch::ABSOLUTE_64, Target::Own, -3)
            .refer(8, arch::RELATIVE_64, Target::Address(far), 0)
            .refer(16, arch::RELATIVE_32, Target::Address(near), 16)
            .refer(20, arch::ABSOLUTE_32, Target::Address(0xffff_0000), 1);
        unsafe { runtime.write_data(data, 8, &blob.bytes, &blob.relocations) }.unwrap();
        let words =
            [0, start - 3, far.wrapping_sub(start + 8), near.wrapping_sub(start) & 0xffff_ffff | 0xffff_0001 << 32];
        assert_eq!(bytes_at(data.address(), 32), words.map(usize::to_le_bytes).concat());
    }
}

#[test]
fn a_bad_relocation_is_an_error_and_keeps_nothing() {
    let far = Target::Address(1 << 60);
    let cases = [
        (0, 9999, far, RelocationFault::Unsupported),
        (0, arch::ABSOLUTE_64, Target::Slot(8), RelocationFault::Unsupported),
        (1, arch::ABSOLUTE_64, far, RelocationFault::OutOfBounds),
        (u32::MAX, arch::ABSOLUTE_64, far, RelocationFault::OutOfBounds),
        (0, arch::ABSOLUTE_32, far, RelocationFault::OutOfRange),
        (0, arch::RELATIVE_32, far, RelocationFault::OutOfRange),
    ];
    let runtime = runtime();
    for (offset, kind, target, fault) in cases {
        let blob = Blob::new(vec![0; 8]).refer(offset as usize, kind, target, 0);
        assert_eq!(runtime.place(&blob.function(0)), Err(Error::Relocation { kind, offset, fault }));
    }
    assert!(runtime.place(&arch::compute_address(far).function(0)).is_err());
    assert_eq!(runtime.usage(), Usage::default());
}
