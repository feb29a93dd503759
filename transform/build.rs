//! Compiles the built-in rewrite rules to a matcher.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

const FOLDER: &str = "src/rules/built_in";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={FOLDER}");
    let mut files: Vec<PathBuf> =
        fs::read_dir(FOLDER)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rules"));
    files.sort();
    let mut rules = Vec::new();
    for file in files {
        let text = fs::read_to_string(&file)?;
        match firth_rules::parse(&text, Vec::new()) {
            Ok(family) => rules.extend(family.rules),
            Err(error) => {
                let line = text[..error.span.start].matches('\n').count() + 1;
                println!("cargo::error={}:{line}: `{}`: {}", file.display(), &text[error.span], error.cause);
            }
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("rules.rs"), firth_rules::generate(&rules))?)
}
