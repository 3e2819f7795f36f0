//! Functions whose type the host knows when it is compiled.

use std::marker::PhantomData;

use crate::{Result, Signature, Symbol, ValueType};

/// A Rust type that travels as one of LLVM's scalars.
pub trait Scalar: Copy + sealed::Sealed {
    /// Which one.
    const TYPE: ValueType;
}

/// A type such as `fn(i32, *const u8) -> f64`, of up to 12 [`Scalar`]s, that describes a JIT function.
pub trait FunctionType: sealed::Sealed {
    /// The pointer type that really calls it: the same, but `unsafe extern "C-unwind"`.
    type Raw: Copy;

    /// Its signature.
    fn signature() -> Signature;

    #[doc(hidden)]
    fn address(function: Self::Raw) -> usize;
}

mod sealed {
    pub trait Sealed {}
}

/// A function of a known type. It keeps its address, also when its definition is replaced.
///
/// ```
/// # fn main() -> hotlink::Result<()> {
/// let engine = hotlink::Engine::new();
/// engine.add_text("half.ll", "
///     define double @half(ptr %place) {
///       %x = load double, ptr %place
///       %y = fmul double %x, 0.5
///       ret double %y
///     }")?;
/// // SAFETY: the function only reads the number that it is given.
/// unsafe {
///     let half = engine.function::<fn(*const f64) -> f64>("half")?;
///     assert_eq!(half.call(&5.0)?, 2.5);
///     assert_eq!(half.raw()(&3.0), 1.5);
///
///     let wrong = engine.function::<fn(f64) -> f64>("half").unwrap_err();
///     assert_eq!(wrong.kind(), hotlink::ErrorKind::Mismatch);
/// }
/// # Ok(())
/// # }
/// ```
pub struct Function<F> {
    symbol: Symbol,
    ty: PhantomData<fn() -> F>,
}

impl Symbol {
    /// Checks that the symbol is a function of the type `F`. One whose definition states no signature passes.
    pub fn into_function<F: FunctionType>(self) -> Result<Function<F>> {
        self.check_signature(&F::signature()).map(|()| Function { symbol: self, ty: PhantomData })
    }

    /// The same check, for a type that is known only at run time.
    pub fn check_signature(&self, wanted: &Signature) -> Result<()> {
        match self.signature()?.filter(|defined| !defined.is_compatible_with(wanted)) {
            Some(defined) => Err(self.mismatch(format_args!("has the type `{defined}`, not `{wanted}`"))),
            None => Ok(()),
        }
    }
}

impl<F: FunctionType> Function<F> {
    /// A plain function pointer, which is valid for as long as the function's definition or this handle is. If a raw
    /// call reaches a function that cannot be compiled, [`Options::on_failure`](crate::Options::on_failure) decides.
    pub fn raw(&self) -> F::Raw {
        self.symbol.held.lend_address();
        self.pointer()
    }

    fn pointer(&self) -> F::Raw {
        // SAFETY: `Raw` is always an unsafe function pointer, and the address is that of a function.
        unsafe { std::mem::transmute_copy(&self.symbol.held.address()) }
    }

    /// The same function without its type.
    pub fn symbol(&self) -> &Symbol {
        &self.symbol
    }
}

impl<F> Clone for Function<F> {
    fn clone(&self) -> Self {
        Self { symbol: self.symbol.clone(), ty: PhantomData }
    }
}

impl<F> std::fmt::Debug for Function<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Function").field(&format_args!("{:#x}", self.symbol.held.address())).finish()
    }
}

macro_rules! scalars {
    ($($ty:ident: $($rust:ty),*;)*) => {$($(
        impl sealed::Sealed for $rust {}
        impl Scalar for $rust {
            const TYPE: ValueType = ValueType::$ty;
        }
    )*)*};
}

scalars! {
    Void: ();
    Bool: bool;
    I8: i8, u8;
    I16: i16, u16;
    I32: i32, u32;
    I64: i64, u64, isize, usize;
    I128: i128, u128;
    F32: f32;
    F64: f64;
}

impl<T> sealed::Sealed for *const T {}
impl<T> Scalar for *const T {
    const TYPE: ValueType = ValueType::Pointer;
}

impl<T> sealed::Sealed for *mut T {}
impl<T> Scalar for *mut T {
    const TYPE: ValueType = ValueType::Pointer;
}

/// Implements the traits and `call` for a list of parameters, and for each shorter one.
macro_rules! function_types {
    () => { function_types!(@one); };
    ($first:ident $First:ident $($name:ident $Param:ident)*) => {
        function_types!(@one $first $First $($name $Param)*);
        function_types!($($name $Param)*);
    };
    (@one $($name:ident $Param:ident)*) => {
        impl<R: Scalar, $($Param: Scalar),*> sealed::Sealed for fn($($Param),*) -> R {}

        impl<R: Scalar, $($Param: Scalar),*> FunctionType for fn($($Param),*) -> R {
            type Raw = unsafe extern "C-unwind" fn($($Param),*) -> R;

            fn signature() -> Signature {
                Signature::new([$($Param::TYPE),*], R::TYPE)
            }

            fn address(function: Self::Raw) -> usize {
                function as usize
            }
        }

        impl<R: Scalar, $($Param: Scalar),*> Function<fn($($Param),*) -> R> {
            /// Makes a checked call: if it reaches a function that is not defined or cannot be compiled, it returns
            /// that error, and the engine goes on. Nothing that it may reach is reclaimed while it runs.
            ///
            /// # Safety
            ///
            /// This runs JIT code, which can do whatever native code can. On an error, all frames between this call and
            /// the failed one are abandoned as by `longjmp`, so host functions among them must tolerate that.
            #[inline]
            #[allow(clippy::too_many_arguments, reason = "it has as many as the function")]
            pub unsafe fn call(&self, $($name: $Param),*) -> Result<R> {
                let function = self.pointer();
                // SAFETY: the caller's promise.
                unsafe { self.symbol.held.linker().call_checked(|| function($($name),*)) }
            }
        }
    };
}

function_types!(a A b B c C d D e E f F g G h H i I j J k K l L);
