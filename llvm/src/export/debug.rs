//! Line information: a compilation unit, a subprogram for each function, and a location for each instruction.

use firth_irgraph::{Graph, Location, SourceFile};

use super::Module;
use super::metadata::MetadataId;
use super::text::quoted;

/// The scope of a function's locations.
#[derive(Clone, Copy)]
pub(super) struct Subprogram {
    pub node: MetadataId,
    file: SourceFile,
}

impl Module<'_> {
    fn file(&mut self, file: SourceFile) -> MetadataId {
        let path = quoted(&self.program.source_files()[file.index()]);
        self.metadata.node(format!("!DIFile(filename: {path}, directory: \"\")"))
    }

    /// The module's one compilation unit. It is named after the file of the first function that asks.
    fn unit(&mut self, file: MetadataId) -> MetadataId {
        if let Some(unit) = self.metadata.unit {
            return unit;
        }
        let unit = self.metadata.node(format!(
            "distinct !DICompileUnit(language: DW_LANG_C11, file: {file}, producer: \"firth\", isOptimized: true, \
             runtimeVersion: 0, emissionKind: LineTablesOnly)"
        ));
        *self.metadata.unit.insert(unit)
    }

    /// The function's subprogram, if it or one of its nodes has a location.
    pub(super) fn subprogram(&mut self, graph: &Graph) -> Option<Subprogram> {
        let declared = self.program.entity(graph.function()).location;
        let location = declared.or_else(|| graph.nodes().find_map(|node| graph.location(node)))?;
        let file = self.file(location.file());
        let unit = self.unit(file);
        let no_types = self.metadata.node("!{}".into());
        let ty = self.metadata.node(format!("!DISubroutineType(types: {no_types})"));
        let (name, line) = (quoted(self.program.name(graph.function())), location.line());
        let node = self.metadata.node(format!(
            "distinct !DISubprogram(name: {name}, scope: {file}, file: {file}, line: {line}, type: {ty}, \
             scopeLine: {line}, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: {unit})"
        ));
        Some(Subprogram { node, file: location.file() })
    }

    /// A place in a function. With no location it is line 0, since LLVM wants one on every call.
    pub(super) fn location(&mut self, subprogram: Subprogram, location: Option<Location>) -> MetadataId {
        let mut scope = subprogram.node;
        if let Some(elsewhere) = location.filter(|location| location.file() != subprogram.file) {
            let file = self.file(elsewhere.file());
            scope = self
                .metadata
                .node(format!("!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)"));
        }
        let (line, column) = location.map_or((0, 0), |location| (location.line(), location.column()));
        self.metadata.node(format!("!DILocation(line: {line}, column: {column}, scope: {scope})"))
    }
}
