//! Globals, aliases, the headers of functions, and the lists by which a module speaks to the linker.

use std::collections::BTreeSet;

use firth_irgraph::{
    Constant, Entity, EntityData, EntityKind, Function, Global, Hook, Linkage, Name, TlsModel, Visibility,
};

use super::body::Body;
use super::text::{commas, identifier, quoted, spaced, word_if};
use super::{Module, Result, WriteError};

impl Module<'_> {
    pub(super) fn write_entities(&mut self) -> Result<()> {
        let program = self.program;
        let comdats: BTreeSet<&Name> = program.entities().filter_map(|entity| self.comdat(entity)).collect();
        let comdats =
            comdats.into_iter().map(|name| format!("${} = comdat any", identifier(name.as_bytes())));
        self.paragraph(comdats.collect::<Vec<_>>());

        let mut variables = Vec::new();
        for entity in program.entities() {
            let line = match &program.entity(entity).kind {
                EntityKind::Global(global) => self.global(entity, global),
                &EntityKind::Alias(target) => self.alias(entity, target),
                _ => continue,
            };
            variables.push(line.map_err(|error| error.within(program, entity, None))?);
        }
        variables.extend(self.used_list("llvm.used", |data| data.linker_retained));
        variables.extend(self.used_list("llvm.compiler.used", |data| data.retained && !data.linker_retained));
        variables.extend(self.hook_list("llvm.global_ctors", &program.constructors));
        variables.extend(self.hook_list("llvm.global_dtors", &program.destructors));
        self.paragraph(variables);

        for entity in program.entities() {
            if let Some(function) = program.entity(entity).as_function() {
                let text = self.function(entity, function)?;
                self.paragraph([text]);
            }
        }
        Ok(())
    }

    /// LLVM lets only what is emitted be in a group.
    fn comdat(&self, entity: Entity) -> Option<&Name> {
        let data = self.program.entity(entity);
        let is_object = matches!(data.kind, EntityKind::Function(_) | EntityKind::Global(_));
        let is_emitted = !matches!(data.linkage, Linkage::AvailableExternally | Linkage::Common);
        data.comdat.as_ref().filter(|_| is_object && is_emitted && self.program.is_defined(entity))
    }

    /// The linkage, whether the symbol may be preempted, and its visibility.
    fn binding(&self, entity: Entity) -> String {
        let (data, is_defined) = (self.program.entity(entity), self.program.is_defined(entity));
        let linkage = match data.linkage {
            Linkage::Weak if !is_defined => "extern_weak",
            _ if !is_defined => word_if(data.as_function().is_none(), "external"),
            Linkage::Internal => return "internal".into(),
            Linkage::Private => return "private".into(),
            Linkage::Weak => "weak",
            Linkage::WeakOdr => "weak_odr",
            Linkage::LinkOnce => "linkonce",
            Linkage::LinkOnceOdr => "linkonce_odr",
            Linkage::Common if self.is_plain_zeros(data) => "common",
            Linkage::Common => "weak",
            Linkage::AvailableExternally => "available_externally",
            _ => "",
        };
        let visibility = match data.visibility {
            Visibility::Default => "",
            Visibility::Hidden => "hidden",
            Visibility::Protected => "protected",
        };
        spaced([linkage, word_if(data.dso_local, "dso_local"), visibility])
    }

    /// LLVM lets only a writable variable that begins as zeros be common, and ignores its section.
    fn is_plain_zeros(&self, data: &EntityData) -> bool {
        let initialiser =
            data.as_global().filter(|global| !global.read_only).and_then(|global| global.initialiser);
        data.section.is_none() && initialiser.is_some_and(|value| self.program.constants().is_zero(value))
    }

    /// The section and the group.
    fn placement(&self, entity: Entity) -> Vec<String> {
        let section =
            self.program.entity(entity).section.as_ref().map(|name| format!("section {}", quoted(name)));
        let comdat = self.comdat(entity).map(|name| format!("comdat(${})", identifier(name.as_bytes())));
        section.into_iter().chain(comdat).collect()
    }

    fn global(&self, entity: Entity, global: &Global) -> Result<String> {
        let data = self.program.entity(entity);
        let content = match global.initialiser {
            Some(initialiser) => self.initialiser(initialiser)?,
            None => self.types.of_object(data.ty),
        };
        let head = spaced([
            self.binding(entity).as_str(),
            thread_locality(global),
            word_if(data.unnamed_address, "unnamed_addr"),
            word_if(global.externally_initialised, "externally_initialized"),
            if global.read_only { "constant" } else { "global" },
        ]);
        let mut parts = vec![format!("{} = {head} {content}", self.symbols.name(entity))];
        parts.extend(self.placement(entity));
        let align = data.align.or(self.program.types().layout(data.ty).map(|layout| layout.align));
        parts.push(format!("align {}", align.unwrap_or_default().bytes()));
        Ok(commas(parts))
    }

    fn alias(&self, entity: Entity, target: Constant) -> Result<String> {
        let (program, data) = (self.program, self.program.entity(entity));
        if data.linkage == Linkage::AvailableExternally {
            return Err(WriteError::new(
                "an alias in LLVM IR cannot be a copy of one that is defined elsewhere",
            ));
        }
        let aliasee = self.aliased_definition(target);
        let (Some(aliasee), Some(address)) = (aliasee, self.simple_constant(target)?) else {
            return Err(WriteError::new(
                "an alias in LLVM IR must stand for something that its module defines, and neither for a common \
                 variable nor for an alias that may be replaced",
            ));
        };
        let ty = match program.types().signature(data.ty) {
            Some(signature) => self.function_type(signature),
            None => self.types.of_object(data.ty),
        };
        let head = spaced([
            self.binding(entity).as_str(),
            program.entity(aliasee).as_global().map_or("", thread_locality),
            word_if(data.unnamed_address, "unnamed_addr"),
            "alias",
        ]);
        Ok(format!("{} = {head} {ty}, ptr {address}", self.symbols.name(entity)))
    }

    /// The function or global in which an alias's address lies, if this module emits it.
    fn aliased_definition(&self, mut target: Constant) -> Option<Entity> {
        loop {
            let (entity, _) = self.program.constants().as_address(target)?;
            let data = self.program.entity(entity);
            let EntityKind::Alias(further) = data.kind else {
                let has_bytes = !matches!(data.linkage, Linkage::AvailableExternally | Linkage::Common);
                return (has_bytes && self.program.is_defined(entity)).then_some(entity);
            };
            if data.is_replaceable() {
                return None;
            }
            target = further;
        }
    }

    fn used_list(&self, name: &str, is_listed: impl Fn(&EntityData) -> bool) -> Option<String> {
        let program = self.program;
        let has_symbol = |entity: Entity| !program.entity(entity).is_member();
        let listed =
            program.entities().filter(|&entity| has_symbol(entity) && is_listed(program.entity(entity)));
        let addresses: Vec<String> = listed.map(|entity| self.symbols.name(entity).into()).collect();
        appending_list(name, "ptr", &addresses).map(|list| list + ", section \"llvm.metadata\"")
    }

    fn hook_list(&self, name: &str, hooks: &[Hook]) -> Option<String> {
        let entry = |hook: &Hook| {
            let key = hook.key.map_or("null", |key| self.symbols.name(key));
            format!("{{ i32 {}, ptr {}, ptr {key} }}", hook.priority, self.symbols.name(hook.function))
        };
        appending_list(name, "{ i32, ptr, ptr }", &hooks.iter().map(entry).collect::<Vec<_>>())
    }

    fn function(&mut self, entity: Entity, function: &Function) -> Result<String> {
        let program = self.program;
        let located = |error: WriteError| error.within(program, entity, None);
        let Some(graph) = program.graph(entity) else {
            return Ok(format!("declare {}", self.function_header(entity, function, &[]).map_err(located)?));
        };
        let body = Body::write(self, graph)?;
        let mut header = vec![self.function_header(entity, function, &body.parameters).map_err(located)?];
        header.extend(
            function.personality.map(|routine| format!("personality ptr {}", self.symbols.name(routine))),
        );
        header.extend(body.subprogram.map(|subprogram| format!("!dbg {subprogram}")));
        Ok(format!("define {} {{\n{}}}", header.join(" "), body.text))
    }

    /// What a definition and a declaration have in common. The latter has no names for its parameters.
    fn function_header(&mut self, entity: Entity, function: &Function, names: &[String]) -> Result<String> {
        let (data, signature) = (self.program.entity(entity), self.program.signature(entity));
        let mut parameters = self.parameters(signature)?;
        for (parameter, name) in parameters.iter_mut().zip(names) {
            *parameter = format!("{parameter} {name}");
        }
        if let Some(named) = signature.variadic_from {
            parameters.truncate(named as usize);
            parameters.push("...".into());
        }
        let name_and_parameters = format!("{}({})", self.symbols.name(entity), commas(parameters));
        let attributes = self.function_attributes(entity, function);
        let align = data.align.map(|align| format!("align {}", align.bytes()));
        Ok(spaced([
            self.binding(entity).as_str(),
            &self.call_prefix(signature),
            &self.result_type(signature),
            &name_and_parameters,
            word_if(data.unnamed_address, "unnamed_addr"),
            &attributes,
            &self.placement(entity).join(" "),
            &align.unwrap_or_default(),
        ]))
    }
}

fn thread_locality(global: &Global) -> &'static str {
    match global.tls_model {
        _ if !global.thread_local => "",
        TlsModel::GeneralDynamic => "thread_local",
        TlsModel::LocalDynamic => "thread_local(localdynamic)",
        TlsModel::InitialExec => "thread_local(initialexec)",
        TlsModel::LocalExec => "thread_local(localexec)",
    }
}

/// An array that LLVM's linker joins with those of the same name, unless it would be empty.
fn appending_list(name: &str, element_type: &str, elements: &[String]) -> Option<String> {
    if elements.is_empty() {
        return None;
    }
    let typed = commas(elements.iter().map(|element| format!("{element_type} {element}")));
    Some(format!("@{name} = appending global [{} x {element_type}] [{typed}]", elements.len()))
}
