//! Messages as lines of text, which launchers pass on whole even while they mix many processes' output.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::{ZlibDecoder, ZlibEncoder};

/// Starts a line, and changes whenever what readers say does. Anything before it is a launcher's label.
const MARK: &str = "waylay-reader-1 ";
/// With the rest of its line, this stays below the 1,024 bytes that Slurm forwards at a time.
const PIECE: usize = 600;

/// Writes a message. `sender` is a word that no other process uses.
pub fn write(sender: &str, message: &[u8], mut out: impl Write) -> io::Result<()> {
    let mut packed = Vec::new();
    ZlibEncoder::new(message, Compression::fast()).read_to_end(&mut packed)?;
    // An empty piece ends the message.
    for piece in packed.chunks(PIECE).chain([&[][..]]) {
        out.write_all(format!("{MARK}{sender} {}\n", BASE64_STANDARD.encode(piece)).as_bytes())?;
    }
    out.flush()
}

/// The messages that arrive whole. Other text, such as a login's greeting, is skipped.
pub fn read(input: impl BufRead) -> impl Iterator<Item = Vec<u8>> {
    let mut partial: HashMap<String, Vec<u8>> = HashMap::new();
    input.split(b'\n').map_while(Result::ok).filter_map(move |line| {
        let line = String::from_utf8_lossy(&line);
        let (sender, piece) = line.split_once(MARK)?.1.split_once(' ')?;
        let packed = partial.entry(sender.to_owned()).or_default();
        if !piece.trim().is_empty() {
            let _ = BASE64_STANDARD.decode_vec(piece.trim(), packed);
            return None;
        }
        let mut message = Vec::new();
        ZlibDecoder::new(&std::mem::take(packed)[..]).read_to_end(&mut message).ok()?;
        Some(message)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn mixed_and_labelled_lines_give_the_messages_that_are_whole() {
        let message =
            |seed: u32| (0..3000).flat_map(|it: u32| (it * it * seed).to_le_bytes()).collect::<Vec<_>>();
        let lines = |sender, seed| {
            let mut text = Vec::new();
            super::write(sender, &message(seed), &mut text).unwrap();
            String::from_utf8(text).unwrap().lines().map(str::to_owned).collect::<Vec<_>>()
        };
        let mut senders = [lines("a", 3), lines("b", 5), lines("c", 7)];
        senders[1].remove(1);
        let mixed = (0..100).flat_map(|at| senders.iter().filter_map(move |lines| lines.get(at)));
        let text: String = mixed.map(|line| format!("Welcome\n7: {line}\r\n")).collect();
        let mut found: Vec<_> = super::read(text.as_bytes()).collect();
        found.sort();
        assert_eq!(found, [message(3), message(7)]);
    }
}
