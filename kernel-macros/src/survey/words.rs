//! Splits source text into words and signs, without its comments. A plain string is one word.
//!
//! The compiler's own lexer would report the faults of a file as errors of the macro.

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The length of the block comment that `text` starts with. They nest.
fn block_comment(text: &[u8]) -> usize {
    let (mut at, mut depth): (usize, usize) = (2, 1);
    while at < text.len() && depth > 0 {
        (at, depth) = match &text[at..] {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    at
}

/// The length of the string or the character that `text` starts with.
fn quoted(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

/// The length of the raw string whose `r` comes just before `text`, if there is one.
fn raw(text: &str) -> Option<usize> {
    let inside = text.trim_start_matches('#').strip_prefix('"')?;
    let hashes = &text[..text.len() - inside.len() - 1];
    Some(inside.find(&format!("\"{hashes}"))? + 2 * (hashes.len() + 1))
}

/// The words of `source`, each with its line. `->`, `=>` and `::` are one sign each.
pub fn words(source: &str) -> Vec<(&str, usize)> {
    let (mut words, mut rest, mut line) = (Vec::new(), source, 1);
    while !rest.is_empty() {
        let bytes = rest.as_bytes();
        let (len, kept) = match bytes {
            [b' ' | b'\n' | b'\t' | b'\r', ..] => (1, false),
            [b'/', b'/', ..] => (rest.find('\n').unwrap_or(rest.len()), false),
            [b'/', b'*', ..] => (block_comment(bytes), false),
            [b'"', ..] => (quoted(bytes), true),
            [b'\'', b'\\', ..] => (quoted(bytes), false),
            [b'\'', ..] if rest.chars().nth(2) == Some('\'') => (quoted(bytes), false),
            [b'-' | b'=', b'>', ..] | [b':', b':', ..] => (2, true),
            [first, ..] if is_word(*first) => {
                let len = bytes.iter().take_while(|&&byte| is_word(byte)).count();
                match &rest[..len] {
                    "r" | "br" | "cr" if let Some(string) = raw(&rest[len..]) => {
                        (len + string, false)
                    }
                    _ => (len, true),
                }
            }
            _ => (1, true),
        };
        words.extend(kept.then_some((&rest[..len], line)));
        line += rest[..len].matches('\n').count();
        rest = &rest[len..];
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn comments_are_left_out_and_a_string_is_one_word() {
        let source = "a /* b /* c */ */ 'é' '\\'' \"d\\\"\n\" r#\"e\"f\"# // g\n&'h r#i->\"";
        let (words, lines): (Vec<_>, Vec<_>) = super::words(source).into_iter().unzip();
        assert_eq!(
            words,
            ["a", "\"d\\\"\n\"", "&", "'", "h", "r", "#", "i", "->", "\""]
        );
        assert_eq!((lines[0], lines[2]), (1, 3));
    }
}
