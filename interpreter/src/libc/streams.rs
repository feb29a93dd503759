//! The three standard streams. A `FILE *` is a small number, which is the address of nothing.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use super::{Call, Result};
use crate::{Interpreter, Library, Stop};

const STDIN: u64 = 1;
pub(super) const STDOUT: u64 = 2;
pub(super) const STDERR: u64 = 3;
const EOF: i32 = -1;
/// What a shell reports of a process that wrote to a closed pipe.
const BROKEN_PIPE_STATUS: i32 = 141;

#[derive(Default)]
struct Sink {
    captured: Vec<u8>,
    writer: Option<Box<dyn Write>>,
}

#[derive(Default)]
struct Streams {
    output: Sink,
    errors: Sink,
    input: Option<Box<dyn BufRead>>,
    pushed_back: Vec<u8>,
    is_at_end: bool,
}

impl Streams {
    fn next_byte(&mut self) -> Result<Option<u8>> {
        if let Some(byte) = self.pushed_back.pop() {
            return Ok(Some(byte));
        }
        let Some(input) = &mut self.input else { return Ok(None) };
        input.bytes().next().transpose().map_err(failed)
    }
}

impl Interpreter<'_> {
    /// What the program has written to `stdout`, unless that is sent elsewhere.
    pub fn output(&self) -> &[u8] {
        self.existing_state::<Streams>().map_or(&[], |streams| &streams.output.captured)
    }

    /// What the program has written to `stderr`, unless that is sent elsewhere.
    pub fn error_output(&self) -> &[u8] {
        self.existing_state::<Streams>().map_or(&[], |streams| &streams.errors.captured)
    }

    /// Sends `stdout` and `stderr` to these writers, until the next [`reset`](Self::reset).
    pub fn send_output(&mut self, output: impl Write + 'static, errors: impl Write + 'static) {
        let streams = self.state::<Streams>();
        streams.output.writer = Some(Box::new(output));
        streams.errors.writer = Some(Box::new(errors));
    }

    /// Has `stdin`, which is otherwise empty, read from here until the next [`reset`](Self::reset).
    pub fn set_input(&mut self, input: impl BufRead + 'static) {
        self.state::<Streams>().input = Some(Box::new(input));
    }
}

fn failed(error: io::Error) -> Stop {
    match error.kind() {
        ErrorKind::BrokenPipe => Stop::Exit(BROKEN_PIPE_STATUS),
        _ => Stop::Unsupported(format!("a standard stream fails: {error}")),
    }
}

pub(super) fn write(call: &mut Call, stream: u64, bytes: &[u8]) -> Result<()> {
    let streams = call.machine.state::<Streams>();
    let sink = match stream {
        STDOUT => &mut streams.output,
        STDERR => &mut streams.errors,
        _ => return Err(Stop::undefined(format_args!("{stream:#x} is not an output stream"))),
    };
    sink.writer.as_deref_mut().unwrap_or(&mut sink.captured).write_all(bytes).map_err(failed)
}

pub(super) fn flush(call: &mut Call) -> Result<()> {
    let Streams { output, errors, .. } = call.machine.state();
    output.writer.iter_mut().chain(&mut errors.writer).try_for_each(Write::flush).map_err(failed)
}

fn put(call: &mut Call, stream: u64) -> Result<i32> {
    let byte = call.byte(0)?;
    write(call, stream, &[byte]).map(|()| byte.into())
}

fn put_string(call: &mut Call, stream: u64, ending: &[u8]) -> Result<i32> {
    let text = [call.string(0)?, ending].concat();
    write(call, stream, &text).map(|()| text.len() as i32)
}

fn fwrite(call: &mut Call) -> Result<u64> {
    let bytes = call.memory().read(call.address(0)?, call.size(1)?.saturating_mul(call.size(2)?))?.to_vec();
    write(call, call.address(3)?, &bytes)?;
    if bytes.is_empty() { Ok(0) } else { call.size(2) }
}

/// Up to `most` bytes, and none beyond the first that is `last`.
fn read(call: &mut Call, stream: u64, most: u64, last: Option<u8>) -> Result<Vec<u8>> {
    if stream != STDIN {
        return Err(Stop::undefined(format_args!("{stream:#x} is not an input stream")));
    }
    let streams = call.machine.state::<Streams>();
    let mut bytes = Vec::new();
    while (bytes.len() as u64) < most {
        let Some(byte) = streams.next_byte()? else {
            streams.is_at_end = true;
            break;
        };
        bytes.push(byte);
        if Some(byte) == last {
            break;
        }
    }
    Ok(bytes)
}

fn get(call: &mut Call, stream: u64) -> Result<i32> {
    Ok(read(call, stream, 1, None)?.first().map_or(EOF, |&byte| byte.into()))
}

/// What `fgets` reads for a buffer of this size, unless it fails.
pub(super) fn read_line(call: &mut Call, size: i32, stream: u64) -> Result<Option<Vec<u8>>> {
    let Ok(most) = u64::try_from(i64::from(size) - 1) else { return Ok(None) };
    let line = read(call, stream, most, Some(b'\n'))?;
    let is_at_end = line.is_empty() && most > 0;
    Ok((!is_at_end).then_some(line))
}

fn fgets(call: &mut Call) -> Result<u64> {
    match read_line(call, call.int(1)?, call.address(2)?)? {
        Some(line) => call.set_string(call.address(0)?, &line),
        None => Ok(0),
    }
}

fn fread(call: &mut Call) -> Result<u64> {
    let (destination, size) = (call.address(0)?, call.size(1)?);
    let bytes = read(call, call.address(3)?, size.saturating_mul(call.size(2)?), None)?;
    call.memory_mut().write(destination, &bytes)?;
    Ok(bytes.len() as u64 / size.max(1))
}

fn ungetc(call: &mut Call) -> Result<i32> {
    if call.int(0)? == EOF {
        return Ok(EOF);
    }
    let (byte, streams) = (call.byte(0)?, call.machine.state::<Streams>());
    streams.pushed_back.push(byte);
    streams.is_at_end = false;
    Ok(byte.into())
}

pub(super) fn define(library: &mut Library) {
    // Each is a pointer, whose further bytes are zeros on any target.
    for (name, stream) in [("stdin", STDIN), ("stdout", STDOUT), ("stderr", STDERR)] {
        library.define_global(name, &[stream as u8]);
    }
    library.add("putchar", |call| put(call, STDOUT));
    library.add("fputc putc", |call| put(call, call.address(1)?));
    library.add("puts", |call| put_string(call, STDOUT, b"\n"));
    library.add("fputs", |call| put_string(call, call.address(1)?, b"").map(|_| 1));
    library.add("fwrite", fwrite);
    library.add("fflush", |call| flush(call).map(|()| 0));
    library.add("setbuf setvbuf ferror", |_| Ok(0));
    library.add("getchar", |call| get(call, STDIN));
    library.add("fgetc getc", |call| get(call, call.address(0)?));
    library.add("fgets", fgets);
    library.add("fread", fread);
    library.add("ungetc", ungetc);
    library.add("feof", |call| Ok(call.address(0)? == STDIN && call.machine.state::<Streams>().is_at_end));
}
