//! The fields of the program itself as terms, and the order in which a whole document is read.

use super::{
    Document, Reader, Record, Stored, Writer, fields, key, read_record, records, variants, write_record,
};
use crate::form::term::{Fields, Kind, Result, Term, fail};
use crate::{
    AliasTag, AliasTagData, AliasType, AliasTypeData, Align, DataLayout, Hook, Location, Name, Places,
    Program, Target,
};

records! {
    DataLayout { pointer_bits, max_align; quad_vector_align }
    AliasTypeData { name; members }
    AliasTagData { base, access; offset }
    Hook { function, priority; key }
}

variants! {
    Target { "arm32" Arm32, "x86_64" X86_64, "aarch64" AArch64 }
}

/// What a file of version 1 means if it gives no layout. It aligns no vector to more than 8 bytes.
const VERSION_1_LAYOUT: DataLayout =
    DataLayout { pointer_bits: 32, max_align: Align::EIGHT, quad_vector_align: None };

/// The handle at the position that `term` gives in one of the program's lists.
fn listed<T: Copy>(list: &[T], key: &str, term: &Term, reader: &Reader) -> Result<T> {
    let position = u32::read(term, reader)?;
    let found = list.get(position as usize).copied();
    found.map_or_else(|| fail(term.at, format!("`{key}` has no entry {position} at this point")), Ok)
}

impl Stored for AliasType {
    fn write(&self, _: &Writer) -> Term {
        Term::number(self.index())
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        listed(&reader.alias_types, "alias_types", term, reader)
    }
}

impl Stored for AliasTag {
    fn write(&self, _: &Writer) -> Term {
        Term::number(self.index())
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        listed(&reader.alias_tags, "alias_tags", term, reader)
    }
}

impl Stored for Location {
    fn write(&self, _: &Writer) -> Term {
        Term::list([self.file().index() as u32, self.line(), self.column()].map(Term::number))
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        let [file, line, column] = term.items()? else { return term.expected("a file, a line and a column") };
        let file = listed(&reader.source_files, "source_files", file, reader)?;
        let location = Self::new(file, u32::read(line, reader)?, u16::read(column, reader)?.into());
        location.map_or_else(|| fail(line.at, "lines are counted from 1"), Ok)
    }
}

impl Writer<'_> {
    /// The fields of the program itself.
    pub fn header(&self) -> Vec<Term> {
        let (program, mut fields) = (self.declarations, Vec::new());
        fields.push(Term::tagged("target", program.target().write(self)));
        if program.data_layout() != program.target().data_layout() {
            fields.push(Term::tagged("data_layout", program.data_layout().write(self)));
        }
        self.optional("wchar_size", &program.wchar_size, &mut fields);
        self.optional("min_enum_size", &program.min_enum_size, &mut fields);
        self.optional("target_flags", &program.target_flags, &mut fields);
        self.optional("source_name", &program.source_name, &mut fields);
        self.optional("source_files", &program.source_files().to_vec(), &mut fields);
        self.optional("alias_types", &program.alias_types.types().to_vec(), &mut fields);
        self.optional("alias_tags", &program.alias_types.tags().to_vec(), &mut fields);
        self.optional("constructors", &program.constructors, &mut fields);
        self.optional("destructors", &program.destructors, &mut fields);
        self.optional("assembly", &program.assembly, &mut fields);
        fields
    }
}

impl Document {
    /// Builds the program. Everything is declared before anything is defined, so order in a file is free.
    pub fn read(self) -> Result<(Program, Places)> {
        let header = Kind::Record(self.header).into();
        let mut header = Fields::of(&header);
        let mut reader = Reader::default();
        reader.target(self.version, &mut header)?;
        reader.numbered_lists(&mut header)?;
        reader.named_types(&self.types)?;
        reader.entities(&self.entities)?;
        reader.program.source_name = reader.optional("source_name", &mut header)?;
        reader.program.constructors = reader.optional("constructors", &mut header)?;
        reader.program.destructors = reader.optional("destructors", &mut header)?;
        reader.program.assembly = reader.optional("assembly", &mut header)?;
        reader.program.wchar_size = reader.optional("wchar_size", &mut header)?;
        reader.program.min_enum_size = reader.optional("min_enum_size", &mut header)?;
        reader.program.target_flags = reader.optional("target_flags", &mut header)?;
        header.finish()?;
        for stored in &self.operations {
            reader.add_operation(stored)?;
        }
        for stored in self.graphs {
            reader.add_graph(&stored)?;
        }
        // Unless it has a vector that would move, an old program gets today's layout, and so links with new ones.
        if self.version == 1 && reader.program.data_layout() == VERSION_1_LAYOUT {
            reader.program.types_mut().adopt_layout(Target::Arm32.data_layout());
        }
        Ok((reader.program, reader.places))
    }
}

impl Reader {
    /// Begins the program, with its target and data layout.
    fn target(&mut self, version: u32, header: &mut Fields) -> Result<()> {
        let target: Target = self.optional("target", header)?;
        let layout = match header.take("data_layout") {
            Some(term) => DataLayout::read(&term, self)?.check().or_else(|rule| fail(term.at, rule))?,
            None if version == 1 && target == Target::Arm32 => VERSION_1_LAYOUT,
            None => target.data_layout(),
        };
        self.program = Program::with_layout(target, layout);
        Ok(())
    }

    /// Reads the lists whose entries are named by their position.
    fn numbered_lists(&mut self, header: &mut Fields) -> Result<()> {
        let mut entries = |key| header.take(key).map_or(Ok(Vec::new()), |list| list.items().map(Vec::from));
        for term in entries("source_files")? {
            let path = Name::read(&term, self)?;
            let Some(file) = self.program.add_source_file(path) else {
                return fail(term.at, "a program has at most 65,536 source files");
            };
            self.source_files.push(file);
        }
        for term in entries("alias_types")? {
            let data = AliasTypeData::read(&term, self)?;
            self.alias_types.push(self.program.alias_types.add_type(data));
        }
        for term in entries("alias_tags")? {
            let data = AliasTagData::read(&term, self)?;
            self.alias_tags.push(self.program.alias_types.add_tag(data));
        }
        Ok(())
    }
}
