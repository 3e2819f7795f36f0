//! Files, units, subprograms and global variables.

use std::sync::Arc;

use hotlink_debuginfo::{File, Global, Member, Subprogram, TemplateArgument, Unit};
use hotlink_ir::Result;

use super::Describer;
use super::converter::{Converter, misplaced};
use super::graph::{Field, Graph, Id, Item, Kind, Node};
use super::keywords::language;
use super::types::flags;

impl Describer {
    /// The variables that the `!dbg` attachments of a global describe. `units` is the module's `!llvm.dbg.cu`.
    pub(crate) fn globals(&self, graph: &dyn Graph<'_>, attachments: &[Id], units: &[Id]) -> Result<Vec<Global>> {
        self.convert(graph, |converter| {
            attachments.iter().filter_map(|&id| converter.global(id, units).transpose()).collect()
        })
    }
}

impl<'a, 'g: 'a> Converter<'a, 'g> {
    pub(super) fn expect(&mut self, id: Option<Id>, kind: Kind, what: &str) -> Result<Node> {
        self.node(id)?.filter(|node| node.kind == kind).ok_or_else(|| misplaced(what))
    }

    pub(super) fn file(&mut self, id: Option<Id>) -> Result<Arc<File>> {
        if let Some(known) = self.memory.files.get(&id) {
            return Ok(Arc::clone(known));
        }
        let file = match self.node(id)? {
            Some(node) => File::new(self.text(&node, Field::Directory)?, self.text(&node, Field::Name)?),
            None => Arc::default(),
        };
        self.memory.files.insert(id, Arc::clone(&file));
        Ok(file)
    }

    fn unit(&mut self, id: Option<Id>) -> Result<Arc<Unit>> {
        if let Some(known) = id.and_then(|id| self.memory.units.get(&id)) {
            return Ok(Arc::clone(known));
        }
        let node = self.expect(id, Kind::Unit, "a compile unit")?;
        let (file, language) = (self.file(node.id(Field::File))?, language(node.number(Field::Language)));
        let mut unit = Unit::new(file, language, self.text(&node, Field::Producer)?);
        unit.environment = self.environment(|this, batch| {
            Ok([this.macros(batch, &node)?, this.imports(batch, &node, Field::Imports)?].concat())
        });
        let lists: &[_] = if self.store.is_some() { &[Field::Enums, Field::Elements] } else { &[] };
        for &list in lists {
            let types = self.nodes(&node, list)?.into_iter().filter(|(_, node)| node.kind != Kind::Subprogram);
            unit.retained.extend(types.filter_map(|(id, _)| self.ty(Some(id))));
        }
        let unit = Arc::new(unit);
        self.memory.units.extend(id.map(|id| (id, Arc::clone(&unit))));
        Ok(unit)
    }

    pub(super) fn subprogram(&mut self, id: Id) -> Result<Arc<Subprogram>> {
        if let Some(known) = self.memory.subprograms.get(&id) {
            return Ok(Arc::clone(known));
        }
        let node = self.expect(Some(id), Kind::Subprogram, "a subprogram")?;
        let arguments = if self.store.is_some() { self.template_arguments(&node)? } else { Vec::new() };
        let argument = |(Member { kind, name, value, flags, .. }, ty)| {
            let (name, value) = (Box::from(name), value.map(|&text| text.into()));
            TemplateArgument { kind, name, ty: self.ty(ty), value, flags }
        };
        let template_arguments = arguments.into_iter().map(argument).collect();
        let (line, body_line) = (node.number(Field::Line) as u32, node.number(Field::ScopeLine) as u32);
        let subprogram = Arc::new(Subprogram {
            unit: self.unit(node.id(Field::Unit))?,
            name: self.text(&node, Field::Name)?.into(),
            linkage_name: self.text(&node, Field::LinkageName)?.into(),
            scope: self.ty(node.id(Field::Scope)),
            ty: self.ty(node.id(Field::Type)),
            file: self.file(node.id(Field::File))?,
            line,
            body_line: if body_line == 0 { line } else { body_line },
            flags: flags(&node),
            template_arguments,
            environment: self.environment(|this, batch| this.imports(batch, &node, Field::Elements)),
        });
        self.memory.subprograms.insert(id, Arc::clone(&subprogram));
        Ok(subprogram)
    }

    /// `None` for a variable that has no name, such as a string literal, or that the optimiser has taken apart.
    fn global(&mut self, id: Id, units: &[Id]) -> Result<Option<Global>> {
        let pair = self.expect(Some(id), Kind::GlobalExpression, "a global variable")?;
        let node = self.expect(pair.id(Field::Value), Kind::GlobalVariable, "a global variable")?;
        let name = self.text(&node, Field::Name)?;
        let expression = pair.id(Field::Expression).map(|id| self.item(id)).transpose()?;
        if name.is_empty() || matches!(expression, Some(Item::Expression(operations)) if !operations.is_empty()) {
            return Ok(None);
        }
        // The definition of a static member is in the scope of its file.
        let declaration = self.node(node.id(Field::Declaration))?;
        let unit = self.unit_around(&node)?.or(units.first().copied());
        Ok(Some(Global {
            unit: self.unit(unit)?,
            name: name.into(),
            linkage_name: self.text(&node, Field::LinkageName)?.into(),
            scope: self.ty(declaration.as_ref().unwrap_or(&node).id(Field::Scope)),
            ty: self.ty(node.id(Field::Type)),
            file: self.file(node.id(Field::File))?,
            line: node.number(Field::Line) as u32,
            flags: flags(&node) | declaration.as_ref().map(flags).unwrap_or_default(),
        }))
    }

    /// The unit that a chain of scopes ends in. Those of namespaces end in none.
    fn unit_around(&mut self, node: &Node) -> Result<Option<Id>> {
        let mut id = node.id(Field::Scope);
        while let Some(scope) = self.node(id)?.filter(|scope| scope.kind != Kind::Unit) {
            id = scope.id(Field::Unit).or(scope.id(Field::Scope));
        }
        Ok(id.filter(|&id| matches!(self.item(id), Ok(Item::Node(_)))))
    }
}
