//! `:call`: finds the function and its type, reads the arguments, and prints the result.

use std::ffi::CStr;
use std::time::{Duration, Instant};

use hotlink::{Result, Signature, Symbol, Value, ValueType};

use super::words::Word;
use super::{Prompt, exceptions, literals, prototypes};
use crate::errors::mistake;
use crate::report::print;

/// A result type for a pointer whose text is wanted.
const STRING: &str = "string";

/// An argument as it is written, perhaps after a type.
struct Argument<'a> {
    ty: Option<ValueType>,
    word: &'a Word,
}

impl Prompt {
    /// Gives the time that the call itself took.
    pub(super) fn call(&mut self, words: &[Word]) -> Result<Duration> {
        let (result_type, words) = self.split_result_type(words)?;
        let [name, words @ ..] = words else { return Err(mistake("`:call` needs the name of a function")) };
        let (symbol, arguments) = (self.lookup(name)?, arguments(words));
        let defined = symbol.signature()?;
        let stated = result_type.map(|word| ValueType::named(word).unwrap_or(ValueType::Pointer));
        let signature = match (defined.clone().or_else(|| self.declared_signature(name.name())), stated) {
            (Some(known), _) if stated.is_none_or(|stated| stated == known.result) => known,
            (Some(known), _) if defined.is_some() => {
                return Err(mistake(format_args!("`{name}` has the type `{known}`, with another result")));
            }
            (_, Some(result)) => Signature::new(Vec::from_iter(arguments.iter().map(Argument::natural_type)), result),
            (_, None) => return Err(unknown_type(name)),
        };
        let values = self.values(name, &signature, &arguments)?;
        let outcome = exceptions::catching(name, || {
            let start = Instant::now();
            // SAFETY: the user asked to run this code, with a type that is its own or that the user has stated.
            let result =
                unsafe { if defined.is_some() { symbol.call(&values) } else { symbol.call_as(&signature, &values) } };
            (result, start.elapsed())
        });
        self.note_code_ran();
        let (result, time) = outcome?;
        print_result(result?, result_type == Some(STRING)).map(|()| time)
    }

    /// A function may itself be called `double` or `string`.
    fn split_result_type<'a>(&self, words: &'a [Word]) -> Result<(Option<&'a str>, &'a [Word])> {
        let [first, second, ..] = words else { return Ok((None, words)) };
        let ty = first.bare().filter(|&word| word == STRING || ValueType::named(word).is_some());
        let is_type = ty.is_some() && (!self.engine.contains(first.name())? || literals::is_name(second));
        Ok(if is_type { (ty, &words[1..]) } else { (None, words) })
    }

    fn lookup(&self, name: &Word) -> Result<Symbol> {
        // SAFETY: the user asked to run this code, and so its constructors.
        unsafe {
            match self.definition(name.name())? {
                Some(definition) => definition.lookup(),
                None => self.engine.lookup(name.name()),
            }
        }
    }

    /// The type of a function that nothing here defines: as an entry or a file declares it, or as the C library has it.
    pub(super) fn declared_signature(&self, name: &[u8]) -> Option<Signature> {
        let elsewhere = || prototypes::find(name).or_else(|| self.files.declared_signature(name));
        self.session.declared_signature(name).or_else(elsewhere)
    }

    fn values(&self, name: &Word, signature: &Signature, arguments: &[Argument<'_>]) -> Result<Vec<Value>> {
        let (given, taken) = (arguments.len(), signature.params.len());
        if given < taken || given > taken && !signature.variadic {
            let given = format!("{given} argument{}", if given == 1 { "" } else { "s" });
            return Err(mistake(format_args!("`{name}` has the type `{signature}`, but is given {given}")));
        }
        let value = |(index, argument): (usize, &Argument<'_>)| {
            let ty = signature.params.get(index).copied().unwrap_or_else(|| argument.natural_type());
            let (word, stated) = (argument.word, argument.ty.unwrap_or(ty));
            match ty {
                ValueType::Other => {
                    Err(mistake(format_args!("`{name}` takes a value that only compiled code can pass")))
                }
                _ if stated != ty => Err(mistake(format_args!("`{name}` takes `{ty}` where it is given `{stated}`"))),
                ValueType::Pointer if literals::is_address(word) => Ok(Value::Pointer(self.lookup(word)?.address())),
                _ => literals::parse(word, ty).ok_or_else(|| {
                    mistake(format_args!("`{word}` is not a value of the type `{ty}`, which `{name}` takes"))
                }),
            }
        };
        arguments.iter().enumerate().map(value).collect()
    }
}

impl Argument<'_> {
    fn natural_type(&self) -> ValueType {
        self.ty.unwrap_or_else(|| literals::natural_type(self.word))
    }
}

fn arguments(mut words: &[Word]) -> Vec<Argument<'_>> {
    let mut arguments = Vec::with_capacity(words.len());
    while let [first, rest @ ..] = words {
        let ty = first.bare().and_then(ValueType::named).filter(|_| !rest.is_empty());
        let position = usize::from(ty.is_some());
        arguments.push(Argument { ty, word: &words[position] });
        words = &words[position + 1..];
    }
    arguments
}

/// A guess would print whatever is in some register.
fn unknown_type(name: &Word) -> hotlink::Error {
    mistake(format_args!("`{name}` has no known type; state its result, as in `:call i32 {name} …`, or declare it"))
}

fn print_result(result: Value, is_string: bool) -> Result<()> {
    match result {
        Value::Void => Ok(()),
        Value::Pointer(text) if is_string && text.is_null() => print("null\n"),
        Value::Pointer(text) if is_string => {
            // SAFETY: the user has said that it is a C string.
            print(&[unsafe { CStr::from_ptr(text.cast()) }.to_bytes(), b"\n"].concat())
        }
        _ => print(&format!("{result}\n")),
    }
}
