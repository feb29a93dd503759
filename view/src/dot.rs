//! DOT text, and running Graphviz on it.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fmt, fs};

use dot_writer::{DotWriter, Scope};
use wait_timeout::ChildExt;

/// A drawing in Graphviz's DOT language, which is what it displays as.
///
/// The same input gives the same text, but its look and the names within it may change with any release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dot(String);

/// What Graphviz can make of a [`Dot`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Picture {
    /// Scalable vector graphics.
    Svg,
    /// A bitmap.
    Png,
    /// A page of PDF.
    Pdf,
}

/// Why there is no picture.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RenderError {
    /// Graphviz is not installed.
    #[error(
        "pictures need Graphviz, whose `dot` is not on the PATH: install the package `graphviz` \
         (`apt install graphviz`, `brew install graphviz`), or write a .dot file"
    )]
    NoGraphviz,
    /// Graphviz failed or could not be started, with this message.
    #[error("Graphviz failed: {0}")]
    Failed(String),
    /// Graphviz was stopped after this time.
    #[error("Graphviz was stopped after {} s: draw a part of the graph, or fold some of it", .0.as_secs_f64())]
    TimedOut(Duration),
    /// A file could not be written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Picture {
    /// The kind of picture that a file's extension names, if any.
    ///
    /// ```
    /// use firth_view::Picture;
    ///
    /// assert_eq!(Picture::of_path("main.SVG".as_ref()), Some(Picture::Svg));
    /// assert_eq!(Picture::of_path("main.dot".as_ref()), None);
    /// ```
    pub fn of_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        [Self::Svg, Self::Png, Self::Pdf].into_iter().find(|kind| extension.eq_ignore_ascii_case(kind.name()))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Svg => "svg",
            Self::Png => "png",
            Self::Pdf => "pdf",
        }
    }
}

fn contents(mut file: fs::File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Dot {
    /// How long Graphviz may take by default. What takes longer is too large to read.
    pub const TIME_LIMIT: Duration = Duration::from_secs(60);

    pub(crate) fn new(write: impl FnOnce(&mut Scope)) -> Self {
        let mut bytes = Vec::new();
        write(&mut DotWriter::from(&mut bytes).digraph());
        Self(String::from_utf8(bytes).expect("only strings were written"))
    }

    /// Has Graphviz lay it out within [`TIME_LIMIT`](Self::TIME_LIMIT), and gives the bytes of the picture's file.
    pub fn render(&self, picture: Picture) -> Result<Vec<u8>, RenderError> {
        self.render_within(picture, Self::TIME_LIMIT)
    }

    /// As [`render`](Self::render), with another time limit.
    pub fn render_within(&self, picture: Picture, limit: Duration) -> Result<Vec<u8>, RenderError> {
        // Unlike pipes, files cannot fill up while nobody reads them.
        let (mut input, output, messages) =
            (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(self.0.as_bytes())?;
        input.rewind()?;
        let mut command = Command::new("dot");
        command.arg(format!("-T{}", picture.name()));
        command.stdin(input).stdout(output.try_clone()?).stderr(messages.try_clone()?);
        let mut graphviz = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => RenderError::NoGraphviz,
            _ => RenderError::Failed(error.to_string()),
        })?;
        let Some(status) = graphviz.wait_timeout(limit)? else {
            graphviz.kill()?;
            graphviz.wait()?;
            return Err(RenderError::TimedOut(limit));
        };
        if !status.success() {
            let message = contents(messages)?;
            return Err(RenderError::Failed(format!(
                "{} ({status})",
                String::from_utf8_lossy(&message).trim()
            )));
        }
        Ok(contents(output)?)
    }

    /// Writes a picture if the path's extension [names one](Picture::of_path), and otherwise the text. Use `.dot` to be
    /// sure of text.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), RenderError> {
        match Picture::of_path(path.as_ref()) {
            Some(picture) => Ok(fs::write(path, self.render(picture)?)?),
            None => Ok(fs::write(path, &self.0)?),
        }
    }
}

impl fmt::Display for Dot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
