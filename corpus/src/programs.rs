//! The programs. Cargo fetches each library from the crate that packages its C sources, and a driver exercises it. The
//! others are Firth's own.

use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use crate::{Cache, Error, IrKind, Result, Source, Toolchain, output};

/// A program that prints the same text on every run.
#[derive(Debug)]
pub struct Program {
    /// Its name in tables.
    pub name: &'static str,
    library: Option<Library>,
    flags: &'static [&'static str],
    /// The name of the file that has `main`.
    main_file: &'static str,
    main_text: &'static str,
}

/// C sources in a crate.
#[derive(Debug)]
struct Library {
    package: &'static str,
    version: &'static str,
    /// Where the sources are within the package.
    folder: &'static str,
    /// The C files, without their extension and with spaces between them.
    files: &'static str,
}

impl Library {
    /// The folder into which Cargo has unpacked the package. Nothing of it is built.
    fn fetch(&self, cache: &Cache) -> Result<PathBuf> {
        let Self { package, version, .. } = self;
        let manifest = format!(
            "workspace = {{}}\n\
             package = {{ name = 'fetch', edition = '2021' }}\n\
             lib = {{ path = 'absent.rs' }}\n\
             dependencies = {{ {package} = {{ version = '={version}', default-features = false }} }}\n"
        );
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo
            .args(["metadata", "--format-version=1", "--manifest-path"])
            .arg(cache.text("Cargo.toml", &manifest)?);
        let metadata: serde_json::Value =
            serde_json::from_str(&output(&mut cargo)?).map_err(std::io::Error::from)?;
        let found =
            metadata["packages"].as_array().into_iter().flatten().find(|found| found["name"] == *package);
        let folder = found.and_then(|found| Path::new(found["manifest_path"].as_str()?).parent());
        folder.map(Path::to_owned).ok_or(Error::Unexpected(format!("Cargo did not fetch {package}")))
    }
}

/// The driver of a compressor: the input and the checks that all share, and then its own part.
macro_rules! compressor {
    ($file:literal) => {
        concat!(include_str!("../drivers/round_trip.h"), include_str!($file))
    };
}

impl Program {
    /// The Lua interpreter.
    pub const LUA: Self = Self {
        name: "lua",
        library: Some(Library {
            package: "lua-src",
            version: "551.1.1",
            folder: "lua-5.4.9",
            files: "lapi lauxlib lbaselib lcode lcorolib lctype ldblib ldebug ldo ldump lfunc lgc linit liolib llex \
                    lmathlib lmem loadlib lobject lopcodes loslib lparser lstate lstring lstrlib ltable ltablib ltm \
                    lundump lutf8lib lvm lzio",
        }),
        // Otherwise the clock seeds hashing and sorting, and the instruction count varies.
        flags: &["-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0"],
        main_file: "driver.c",
        main_text: include_str!("../drivers/lua.c"),
    };

    /// The SQLite database, in one file.
    pub const SQLITE: Self = Self {
        name: "sqlite",
        library: Some(Library {
            package: "libsqlite3-sys",
            version: "0.41.0",
            folder: "sqlite3",
            files: "sqlite3",
        }),
        flags: &["-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION"],
        main_file: "driver.c",
        main_text: include_str!("../drivers/sqlite.c"),
    };

    /// The zlib compressor.
    pub const ZLIB: Self = Self {
        name: "zlib",
        library: Some(Library {
            package: "libz-sys",
            version: "1.1.33",
            folder: "src/zlib",
            files: "adler32 compress crc32 deflate infback inffast inflate inftrees trees uncompr zutil",
        }),
        flags: &[],
        main_file: "driver.c",
        main_text: compressor!("../drivers/zlib.c"),
    };

    /// The bzip2 compressor.
    pub const BZIP2: Self = Self {
        name: "bzip2",
        library: Some(Library {
            package: "bzip2-sys",
            version: "0.1.13",
            folder: "bzip2-1.0.8",
            files: "blocksort bzlib compress crctable decompress huffman randtable",
        }),
        flags: &[],
        main_file: "driver.c",
        main_text: compressor!("../drivers/bzip2.c"),
    };

    /// The LZ4 compressor.
    pub const LZ4: Self = Self {
        name: "lz4",
        library: Some(Library {
            package: "lz4-sys",
            version: "1.11.1",
            folder: "liblz4/lib",
            files: "lz4 lz4hc xxhash",
        }),
        flags: &[],
        main_file: "driver.c",
        main_text: compressor!("../drivers/lz4.c"),
    };

    /// Loop kernels.
    pub const KERNELS: Self = Self {
        name: "kernels",
        library: None,
        flags: &[],
        main_file: "kernels.c",
        main_text: include_str!("../programs/kernels.c"),
    };

    /// A spreadsheet in C++, with virtual calls and exceptions.
    pub const SHEET: Self = Self {
        name: "sheet",
        library: None,
        flags: &["-std=c++17"],
        main_file: "sheet.cpp",
        main_text: include_str!("../programs/sheet.cpp"),
    };

    /// Graph algorithms in C++, on the standard library's templates.
    pub const ROUTES: Self = Self {
        name: "routes",
        library: None,
        flags: &["-std=c++17"],
        main_file: "routes.cpp",
        main_text: include_str!("../programs/routes.cpp"),
    };

    /// The programs that others wrote.
    pub const LIBRARIES: [&Self; 5] = [&Self::LUA, &Self::SQLITE, &Self::ZLIB, &Self::BZIP2, &Self::LZ4];

    /// Every program.
    pub const ALL: [&Self; 8] = [
        &Self::LUA,
        &Self::SQLITE,
        &Self::ZLIB,
        &Self::BZIP2,
        &Self::LZ4,
        &Self::KERNELS,
        &Self::SHEET,
        &Self::ROUTES,
    ];

    /// The program with this name.
    pub fn named(name: &str) -> Result<&'static Self> {
        Self::ALL.into_iter().find(|program| program.name == name).ok_or_else(|| {
            let known = Self::ALL.map(|program| program.name).join(", ");
            Error::Unexpected(format!("there is no program `{name}`; the programs are {known}"))
        })
    }

    /// Whether it is in C++.
    pub fn is_cxx(&self) -> bool {
        self.main_file.ends_with(".cpp")
    }

    /// The folder of the library's sources, as its authors ship them.
    pub fn folder(&self, cache: &Cache) -> Result<PathBuf> {
        let library = self
            .library
            .as_ref()
            .ok_or_else(|| Error::Unexpected(format!("{} has no library", self.name)))?;
        Ok(library.fetch(cache)?.join(library.folder))
    }

    /// The library's files, if there is one, and then the file that has `main`.
    pub fn sources(&self, cache: &Cache) -> Result<Vec<Source>> {
        let mut flags: Vec<String> = self.flags.iter().map(|&flag| flag.into()).collect();
        let mut files = Vec::new();
        if let Some(library) = &self.library {
            let folder = self.folder(cache)?;
            flags.push(format!("-I{}", folder.display()));
            files.extend(library.files.split(' ').map(|file| folder.join(file).with_extension("c")));
        }
        files.push(cache.text(self.main_file, self.main_text)?);
        Ok(files.into_iter().map(|path| Source { path, flags: flags.clone() }).collect())
    }

    /// Each of the sources as LLVM IR for ARM32. No two have the same file name.
    pub fn ir(&self, kind: IrKind, cache: &Cache) -> Result<Vec<PathBuf>> {
        self.ir_for(Toolchain::ARM32, kind, cache)
    }

    /// The same for this toolchain's target.
    pub fn ir_for(&self, toolchain: Toolchain, kind: IrKind, cache: &Cache) -> Result<Vec<PathBuf>> {
        self.sources(cache)?.par_iter().map(|source| source.ir_for(toolchain, kind, cache)).collect()
    }

    /// What gcc's build prints.
    pub fn expected_output(&self, cache: &Cache) -> Result<String> {
        let sources = self.sources(cache)?;
        let objects: Result<Vec<_>> =
            sources.par_iter().map(|source| source.reference_object(cache)).collect();
        let scratch = tempfile::tempdir()?;
        let executable = scratch.path().join(self.name);
        Toolchain::ARM32.link(&objects?, &executable)?;
        Toolchain::ARM32.run(&executable)
    }
}
