//! What the word before the cursor can become.

use std::collections::BTreeSet;

use super::commands::{COMMANDS, Command, Operand};
use super::{Prompt, prototypes};
use crate::names::{is_named_in_source, short_name};

/// LLVM's commonest words.
const KEYWORDS: &str = "add alloca and ashr atomicrmw attributes bitcast br call cmpxchg constant declare define double \
    extractelement extractvalue fadd false fcmp fdiv float fmul fneg fpext fptosi fptoui fptrunc freeze frem fsub \
    getelementptr global icmp inbounds insertelement insertvalue internal inttoptr invoke label landingpad load lshr mul \
    noinline null or phi poison private ptr ptrtoint resume ret sdiv select sext shl shufflevector sitofp srem store sub \
    switch thread_local true trunc type udiv uitofp unreachable urem void volatile xor zeroinitializer zext";

pub(super) enum Completion {
    File,
    /// They replace the last `typed` bytes.
    Words {
        typed: usize,
        candidates: BTreeSet<String>,
    },
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "_.$-".contains(character)
}

/// `text` is all of the entry up to the cursor.
pub(super) fn complete(prompt: &Prompt, text: &str) -> Completion {
    let line = text.rsplit('\n').next().unwrap_or_default().trim_start();
    let is_command = line.starts_with(':');
    let before = line.trim_end_matches(|character| is_in_name(character) || is_command && character == ':');
    let (word, last_command) = (&line[before.len()..], before.rsplit(':').next().unwrap_or_default());
    let command = Command::named(last_command.split(' ').next().unwrap_or_default());
    let operand = command.filter(|_| is_command).map(|command| command.operand);
    let all: Vec<String> = match before.chars().next_back() {
        _ if operand == Some(Operand::Files) => return Completion::File,
        Some('@') => symbols(prompt),
        Some('%') => prompt.session.type_names().map(lossy).chain(locals(text)).collect(),
        _ if word.starts_with(':') => COMMANDS.iter().map(|command| format!(":{}", command.name)).collect(),
        _ if operand == Some(Operand::Symbol) => symbols(prompt),
        _ if is_command || word.is_empty() => Vec::new(),
        _ => KEYWORDS.split_whitespace().map(str::to_owned).collect(),
    };
    Completion::Words { typed: word.len(), candidates: all.into_iter().filter(|name| name.starts_with(word)).collect() }
}

fn lossy(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}

fn symbols(prompt: &Prompt) -> Vec<String> {
    let defined = prompt.engine.definitions().into_iter().filter(is_named_in_source);
    let defined = defined.map(|definition| definition.symbol.name);
    let names = defined.flat_map(|name| [short_name(&name), lossy(&name)]);
    let others = prompt.session.declared_names().map(lossy).chain(prototypes::names().map(str::to_owned));
    names.chain(others).filter(|name| name.chars().all(|character| is_in_name(character) || character == ':')).collect()
}

/// The values and labels that the entry has mentioned, apart from the one that is being typed.
fn locals(text: &str) -> impl Iterator<Item = String> {
    let earlier = text.rsplit_once('%').map_or("", |(earlier, _)| earlier);
    earlier.split('%').skip(1).map(|after| after.chars().take_while(|&character| is_in_name(character)).collect())
}
