//! Surveys a function's locations and debug records, and has the body annotated, when debug information is wanted.

use hotlink_ir::Result;

use super::Decoder;
use crate::bitcode::Scope;
use crate::bitcode::codes::{attachment, instruction as code};
use crate::bitcode::debug::{Ids, Nodes};
use crate::bitcode::metadata::{Attachment, Metadata};
use crate::bitcode::record::{Fields, Record};
use crate::debug::Describer;
use crate::debug::survey::{self, Claim, Point, Position, Site, Subject, Survey};

pub(super) struct Surveyor<'a> {
    describer: &'a Describer,
    ids: Ids,
    survey: Survey,
    position: Position,
    /// The point before the last instruction, if that has had its location.
    before_last: Option<Point>,
}

impl<'a> Decoder<'a> {
    pub(super) fn start_survey(&mut self, describer: &'a Describer) {
        let ids = Ids::new(self.values.scope, self.function).map_err(|fault| describer.note(fault));
        let (survey, position, before_last) = Default::default();
        self.surveyor = ids.ok().map(|ids| Box::new(Surveyor { describer, ids, survey, position, before_last }));
    }

    /// What goes in the line of the last instruction. Without `fields`, it has the same location as the one before.
    #[cold]
    pub(super) fn survey_location(&mut self, fields: Option<Fields<'_>>) -> u32 {
        let Some(Surveyor { ids, survey, position, before_last, .. }) = self.surveyor.as_deref_mut() else { return 0 };
        if let Some([line, column, scope, inlined_at]) = fields.map(Fields::padded) {
            let (scope, inlined_at) = (ids.optional(scope), ids.optional(inlined_at));
            *position = Position { line: line as u32, column: column as u32, scope, inlined_at };
        }
        let body = &*self.values.builder.body;
        let has_code = self.last_instruction.is_some_and(|(block, start)| start < body[block].len());
        *before_last = self.last_instruction.map(|(block, _)| survey.point_in(block));
        survey.locate(Site::Written(*position), position.line, has_code)
    }

    /// A record is written after the instruction that it comes before, and after the location of that.
    #[cold]
    pub(super) fn survey_record(&mut self, code: u64, fields: Fields<'_>) {
        let Some(Surveyor { ids, survey, before_last, .. }) = self.surveyor.as_deref_mut() else { return };
        let [location, variable, expression, subject] = fields.padded();
        let item = Subject::Item(ids.of(subject as u32));
        let (claim, subject) = match code {
            code::DEBUG_LABEL => return,
            code::DEBUG_DECLARE => (Claim::Declare, item),
            code::DEBUG_VALUE => (Claim::Value, item),
            code::DEBUG_SIMPLE_VALUE => (Claim::Value, Subject::Value(self.values.absolute(subject))),
            _ => (Claim::Other, item),
        };
        let Some(point) = self.last_instruction.map(|(block, _)| survey.point_in(block)).or(*before_last) else {
            return;
        };
        let [site, variable, expression] = [location, variable, expression].map(|number| ids.of(number as u32));
        survey.add(survey::Record { claim, subject, variable, expression, site: Some(Site::Node(site)), point });
    }

    /// A call of the intrinsic `name`, whose arguments are `fields`.
    #[cold]
    pub(super) fn survey_call(&mut self, name: &[u8], fields: Fields<'_>) {
        let Some(Surveyor { ids, survey, .. }) = self.surveyor.as_deref_mut() else { return };
        let Some(claim) = name.strip_prefix(b"llvm.dbg.").and_then(Claim::named) else { return };
        let [subject, variable, expression] = fields.padded().map(|relative| ids.of(self.values.absolute(relative)));
        let Some(point) = self.values.builder.block.map(|block| survey.point_in(block)) else { return };
        let subject = Subject::Item(subject);
        survey.add(survey::Record { claim, subject, variable, expression, site: None, point });
    }

    /// Comes after the last record.
    pub(super) fn annotate(&mut self) {
        let Some(Surveyor { describer, ids, mut survey, .. }) = self.surveyor.take().map(|it| *it) else { return };
        let scope = self.values.scope;
        let annotated = self.subprogram().and_then(|subprogram| {
            survey.subprogram = subprogram.map(|number| ids.of(number));
            let own = Metadata::of_function(scope, &self.metadata_blocks)?;
            let (body, local) = self.values.body_and_locals();
            describer.annotate(&Nodes::new(scope, &own, self.function)?, &survey, body, &local);
            Ok(())
        });
        if let Err(fault) = annotated {
            describer.note(fault);
            survey.restore_lines(self.values.builder.body);
        }
    }

    fn subprogram(&self) -> Result<Option<u32>> {
        let (Some(extent), Scope { unit, data, .. }) = (self.attachments, self.values.scope) else { return Ok(None) };
        // The function's own attachments come first, and no instruction's number starts them.
        let mut record = Record::default();
        unit.info.enter(data, extent).next_record(&mut record)?;
        let pairs = Some(record.fields().0).filter(|pairs| pairs.len().is_multiple_of(2)).unwrap_or_default();
        Ok(Attachment::all(pairs).find(|it| it.kind == attachment::DEBUG).map(|found| found.node))
    }
}
