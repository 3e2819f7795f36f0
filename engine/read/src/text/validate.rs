//! The second pass over a file: reads every definition to find its mistakes, and completes the index.

use std::ops::Range;

use cranelift_entity::EntityRef;
use hotlink_ir::{Body, Error, ErrorKind, Function, GlobalId, GlobalKind, Module, Result, Types};
use parking_lot::Mutex;

use super::globals::Placement;
use super::index::Index;
use super::lexer;
use super::outline::Outline;
use super::parser::{LabelUse, Parser};
use super::tokens::{Text, Tokens};
use super::types::Written;

pub(super) fn module(outline: Outline, text: &Text<'_>, types: &Types) -> Result<Module> {
    let mut validator = Validator { outline, text, types, label_uses: Vec::new() };
    validator.resolve_types()?;
    validator.read_headers()?;
    let mut only_function = validator.read_definitions()?;
    if !validator.label_uses.is_empty() {
        only_function = None;
        validator.resolve_labels()?;
    }
    Ok(finish(validator.outline, text.bytes, only_function))
}

struct Validator<'a> {
    outline: Outline,
    text: &'a Text<'a>,
    types: &'a Types,
    /// Each `blockaddress`. Its block has a number only once its function has been read.
    label_uses: Vec<LabelUse>,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Unread,
    Waiting,
    Resolved,
}

impl Validator<'_> {
    fn read<T>(&mut self, range: Range<usize>, read: impl FnOnce(&mut Parser<'_>) -> Result<T>) -> Result<T> {
        let mut body = Body::default();
        let mut parser = Parser::new(Tokens::new(self.text, range), self.outline.scope(), &mut body, self.types);
        let result = read(&mut parser);
        self.label_uses.append(&mut parser.label_uses);
        result
    }

    /// Reads a global. If it is valid but cannot be run, the error is kept for when it is asked for.
    fn read_global<T>(&mut self, id: GlobalId, read: impl FnOnce(&mut Parser<'_>) -> Result<T>) -> Result<Option<T>> {
        if self.outline.tables.refusals.contains_key(&id) {
            return Ok(None);
        }
        match self.read(self.outline.definitions[id.index()].clone(), read) {
            Err(error) if error.kind() != ErrorKind::Invalid => {
                self.outline.tables.refusals.insert(id, error);
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// A type waits on a stack for those that it holds, since the chain of them can be long.
    fn resolve_types(&mut self) -> Result<()> {
        let mut progress = vec![Progress::Unread; self.outline.type_definitions.len()];
        let mut stack: Vec<usize> = (0..progress.len()).rev().collect();
        while let Some(index) = stack.pop() {
            if progress[index] == Progress::Resolved {
                continue;
            }
            let (range, text) = (self.outline.type_definitions[index].clone(), self.text);
            let locate = |error: Error| error.at(text.position(Tokens::new(text, range.clone()).token.start));
            let written = match self.read(range.clone(), |parser| parser.type_definition()) {
                Err(error) if error.kind() != ErrorKind::Invalid => Written::Refused(error),
                result => result?,
            };
            match written {
                Written::Waiting(_) if progress[index] == Progress::Waiting => {
                    return Err(locate(Error::invalid("this type holds itself")));
                }
                Written::Waiting(members) => {
                    progress[index] = Progress::Waiting;
                    stack.push(index);
                    stack.extend(members);
                }
                Written::Refused(error) if error.kind() == ErrorKind::Invalid => return Err(locate(error)),
                written => {
                    progress[index] = Progress::Resolved;
                    self.outline.tables.named_types[index] = Some(written);
                }
            }
        }
        Ok(())
    }

    /// A call takes attributes from its callee, so headers come before all bodies.
    fn read_headers(&mut self) -> Result<()> {
        for id in self.outline.globals.keys() {
            if self.outline.globals[id].kind == GlobalKind::Function
                && let Some(header) = self.read_global(id, |parser| parser.function_header())?
            {
                self.outline.entries[id.index()].declared = Some((header.signature, header.attributes.flags));
                self.place(id, header.placement);
            }
        }
        Ok(())
    }

    /// Gives the module's function if it defines only one.
    fn read_definitions(&mut self) -> Result<Option<Function>> {
        let (mut only_function, mut functions) = (None, 0);
        for id in self.outline.globals.keys() {
            let global = self.outline.globals[id];
            if global.kind != GlobalKind::Function {
                if let Some((_, placement)) = self.read_global(id, |parser| parser.data_definition())? {
                    self.place(id, placement);
                }
            } else if global.defined {
                functions += 1;
                only_function = self.read_global(id, |parser| parser.function())?.filter(|_| functions == 1);
            }
        }
        Ok(only_function)
    }

    fn place(&mut self, id: GlobalId, placement: Placement) {
        let global = &mut self.outline.globals[id];
        (global.align, global.comdat) = (placement.align, placement.comdat);
        self.outline.tables.sections.extend(placement.section.map(|section| (id, section)));
    }

    fn resolve_labels(&mut self) -> Result<()> {
        for LabelUse { function, offset } in std::mem::take(&mut self.label_uses) {
            if !self.outline.tables.labels.contains_key(&function) {
                let read = |parser: &mut Parser<'_>| parser.function().map(|_| parser.locals.labels());
                let Some(labels) = self.read_global(function, read)? else { continue };
                self.outline.tables.labels.insert(function, labels);
            }
            let tokens = Tokens::new(self.text, offset..self.text.bytes.len());
            if !self.outline.tables.labels[&function].contains_key(&tokens.token.name().into_owned()) {
                return Err(tokens.blame(offset, "is not a block of that function"));
            }
        }
        Ok(())
    }
}

fn finish(outline: Outline, source: &[u8], only_function: Option<Function>) -> Module {
    let Outline { architecture, mut globals, comdats, mut entries, mut strings, mut tables, definitions, .. } = outline;
    tables.metadata.keep_text(source, &mut strings);
    let is_lone_function = only_function.is_some() && tables.is_empty();
    strings.reserve_exact(definitions.iter().map(Range::len).sum());
    for (entry, definition) in entries.iter_mut().zip(definitions) {
        entry.start = strings.len() as u32;
        let short = is_lone_function.then(|| lexer::abbreviate(&source[definition.clone()])).flatten();
        lexer::compact(short.as_deref().unwrap_or(&source[definition]), &mut strings);
    }
    if is_lone_function {
        // A host may keep a million of these, and shrinking them in place would leave a hole behind each.
        (strings, entries, globals) = (strings.clone(), entries.clone(), globals.clone());
    }
    let index = Index {
        strings: strings.into(),
        entries: entries.into(),
        tables: (!tables.is_empty()).then(|| Box::new(tables)),
        only_function: Mutex::new(only_function.map(Box::new)),
    };
    let mut module = Module { architecture, globals, comdats, contents: Box::new(index) };
    module.globals.shrink_to_fit();
    module
}
