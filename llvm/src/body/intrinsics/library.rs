//! The intrinsics that become calls of the C library or libgcc.

use firth_irgraph::{CallSite, Mode, Node, Storage};

use super::Use;
use crate::body::Body;
use crate::module::intrinsics::StandIn;

impl Body<'_> {
    /// Returns as `Builder::call` does.
    pub(super) fn library_call(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        let program = &self.p.scope.program;
        let StandIn::Library(function, routine) = self.module.stand_ins.get(self.p.text(call.name))? else {
            return None;
        };
        if modes != routine.parameters {
            return None;
        }
        let mut site = CallSite::new(program.types().function(routine.signature(program)));
        site.no_unwind = true;
        let callee = self.b.address(*function);
        let Some(stored) = routine.stored else {
            return Some(self.b.call_address(site, callee, call.arguments));
        };

        let align = program.data_layout().of(stored)?.align;
        let slot = self.b.slot(Storage::stack(program.types().of_mode(stored), align));
        let first = self.b.call_address(site, callee, &[call.arguments, &[slot]].concat());
        let second = self.b.load_value(stored, slot);
        self.pair(call.name, first, second).ok()
    }
}
