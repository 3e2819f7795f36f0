//! Typed calls, raw calls, and calls whose types are known only at run time.

use hotlink::{ErrorKind, Signature, Tier, Value, ValueType};

use crate::harness::{engine, refusal};

#[test]
fn a_typed_lookup_checks_the_signature() {
    let engine = engine(&["
        @variable = global i32 0
        define double @scale(double %x, i32 %by) {
          %factor = sitofp i32 %by to double
          %r = fmul double %x, %factor
          ret double %r
        }
        define void @variadic(i32, ...) { ret void }
        define void @copying(ptr byval(i64) %copy) { ret void }"]);
    unsafe {
        let scale = engine.function::<fn(f64, i32) -> f64>("scale").unwrap();
        assert_eq!((scale.call(1.5, -2), scale.clone().raw()(2.0, 4)), (Ok(-3.0), 8.0));
        let message = refusal(engine.function::<fn(f64, i64) -> f64>("scale"), ErrorKind::Mismatch);
        assert_eq!(message, "0.ll: `scale` has the type `double (double, i32)`, not `double (double, i64)`");
        refusal(engine.function::<fn(f64) -> f64>("scale"), ErrorKind::Mismatch);
        refusal(engine.function::<fn(f64, i32)>("scale"), ErrorKind::Mismatch);
        refusal(engine.function::<fn(i32)>("variadic"), ErrorKind::Mismatch);
        refusal(engine.function::<fn(*const i64)>("copying"), ErrorKind::Mismatch);
        refusal(engine.function::<fn()>("variable"), ErrorKind::Mismatch);
        refusal(engine.function::<fn()>("missing"), ErrorKind::Undefined);
    }
}

#[test]
fn a_bool_is_exactly_zero_or_one() {
    let engine = engine(&["
        define i1 @is_odd(i32 %x) {
          %r = trunc i32 %x to i1
          ret i1 %r
        }"]);
    let is_odd = unsafe { engine.function::<fn(i32) -> bool>("is_odd") }.unwrap();
    assert_eq!([254, 255].map(|x| u8::from(unsafe { is_odd.call(x) }.unwrap())), [0, 1]);
}

fn random_value(random: &mut fastrand::Rng) -> Value {
    let bits = random.i128(..);
    match random.u8(..9) {
        0 => Value::Bool(random.bool()),
        1 => Value::I8(bits as i8),
        2 => Value::I16(bits as i16),
        3 => Value::I32(bits as i32),
        4 => Value::I64(bits as i64),
        5 => Value::I128(bits),
        6 => Value::F32(bits as f32),
        7 => Value::F64(bits as f64),
        _ => Value::Pointer(std::ptr::without_provenance_mut(bits as usize)),
    }
}

#[test]
fn each_argument_of_a_random_signature_arrives() {
    let (engine, mut random) = (engine(&[]), fastrand::Rng::with_seed(1));
    for case in 0..200 {
        let arguments: Vec<_> = (0..random.usize(1..20)).map(|_| random_value(&mut random)).collect();
        let params: Vec<_> = (0..).zip(&arguments).map(|(n, value)| format!("{} %a{n}", value.ty())).collect();
        let picked = random.usize(..arguments.len());
        let (ty, result) = (arguments[picked].ty(), &params[picked]);
        let text = format!("define {ty} @f{case}({}) {{ ret {result} }}", params.join(", "));
        engine.add_text("case.ll", &text).unwrap();
        assert_eq!(unsafe { engine.call(format!("f{case}"), &arguments) }, Ok(arguments[picked]), "{text}");
    }
}

#[test]
fn narrow_arguments_are_extended_as_the_definition_asks() {
    let engine = engine(&["
        define i32 @sum(i8 zeroext %a, i8 signext %b) {
          %x = zext i8 %a to i32
          %y = sext i8 %b to i32
          %r = add i32 %x, %y
          ret i32 %r
        }"]);
    assert_eq!(unsafe { engine.call("sum", &[Value::I8(-1), Value::I8(-1)]) }, Ok(Value::I32(254)));
}

#[test]
fn a_dynamic_call_checks_its_arguments() {
    let engine = engine(&["
        define void @nothing(i32) { ret void }
        define { i32, i32 } @pair() { ret { i32, i32 } zeroinitializer }"]);
    unsafe {
        assert_eq!(engine.call("nothing", &[Value::I32(1)]), Ok(Value::Void));
        let message = refusal(engine.call("nothing", &[Value::F32(1.0)]), ErrorKind::Mismatch);
        assert_eq!(message, "0.ll: `nothing` has the type `void (i32)`, but is given (float)");
        refusal(engine.call("nothing", &[]), ErrorKind::Mismatch);
        refusal(engine.call("pair", &[]), ErrorKind::Mismatch);
        refusal(engine.call("abs", &[Value::I32(1)]), ErrorKind::Mismatch);
    }
}

#[test]
fn a_variadic_function_of_the_process_is_called_with_a_given_signature() {
    let (engine, mut buffer) = (engine(&[]), [0u8; 16]);
    let mut signature = Signature::new([ValueType::Pointer; 2], ValueType::I32);
    signature.variadic = true;
    let (out, format) = (Value::Pointer(buffer.as_mut_ptr().cast()), Value::Pointer(c"%d %.1f".as_ptr() as _));
    let arguments = [out, format, Value::I8(-3), Value::F32(0.5)];
    assert_eq!(unsafe { engine.lookup("sprintf").unwrap().call_as(&signature, &arguments) }, Ok(Value::I32(6)));
    assert_eq!(&buffer[..6], b"-3 0.5");
}

#[test]
fn a_lone_function_means_the_same_when_its_shortened_text_is_read_again() {
    let engine = engine(&["
        define i32 @f(i32 %b, i32 %argmem, i32) memory(argmem: read) {
        a:
          %1 = sub i32 %b, %argmem
          br label %last
        last:
          %r = phi i32 [%1, %a]
          %c = mul i32 %r, %0
          ret i32 %c
        }"]);
    let f = unsafe { engine.function::<fn(i32, i32, i32) -> i32>("f") }.unwrap();
    for tier in [Tier::Fast, Tier::Optimised] {
        f.symbol().pin_tier(tier).unwrap();
        assert_eq!(unsafe { f.call(7, 2, 3) }, Ok(15));
    }
}
