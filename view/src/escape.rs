//! The one place where text becomes part of a DOT string.

/// Longer lines are cut, since a switch table or a piece of assembly can be any size.
const LONGEST_LINE: usize = 80;

/// The inside of a quoted label that shows these lines as they are. Control characters are spelled out.
pub(crate) fn label<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let lines: Vec<String> = lines.into_iter().map(escape_line).collect();
    lines.join("\\n")
}

fn escape_line(line: &str) -> String {
    let (mut escaped, mut characters) = (String::new(), line.chars());
    for character in characters.by_ref().take(LONGEST_LINE) {
        match character {
            '"' | '\\' => escaped.extend(['\\', character]),
            // Graphviz reads HTML entities even in plain labels.
            '&' => escaped.push_str("&amp;"),
            _ if character.is_control() => {
                escaped.extend(['\\'].into_iter().chain(character.escape_default()))
            }
            _ => escaped.push(character),
        }
    }
    escaped.extend(characters.next().map(|_| '…'));
    escaped
}
