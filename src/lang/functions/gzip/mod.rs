//! A gzip encoder that makes the choices Go's makes, and so gives the bytes Terraform gives.
//!
//! Any other encoder's output unpacks to the same text, but `base64gzip` mostly feeds attributes
//! such as `user_data`, where one different byte replaces a machine that Terraform created.

mod block;

use block::{Bits, Token};

const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const WINDOW: usize = 1 << 15;
const TOKENS_PER_BLOCK: usize = 1 << 14;
const HASH_BITS: u32 = 17;
const SHORTEST_MATCH: usize = 4;
const LONGEST_MATCH: usize = 258;
/// A match this long is taken without trying for a longer one at the next byte.
const EAGER_MATCH: usize = 16;
/// A match this long ends the search.
const GOOD_MATCH: usize = 128;
const CANDIDATES: usize = 128;
/// The shortest matches do not pay from further away than this.
const NEAR: usize = 4096;

pub(super) fn compress(input: &[u8]) -> Vec<u8> {
    let mut encoder = Encoder {
        input,
        latest: vec![None; 1 << HASH_BITS],
        earlier: vec![None; WINDOW],
        floor: 0,
        tokens: Vec::new(),
        block: 0..0,
        output: Bits::after(&HEADER),
    };
    encoder.tokenise();
    encoder.end_block();
    // Terraform flushes before it closes, and each of the two leaves an empty block.
    encoder.output.stored_block(&[], false);
    encoder.output.stored_block(&[], true);
    let mut checksum = flate2::Crc::new();
    checksum.update(input);
    [&encoder.output.bytes[..], &checksum.sum().to_le_bytes(), &checksum.amount().to_le_bytes()].concat()
}

struct Encoder<'a> {
    input: &'a [u8],
    /// For each hash of four bytes, the last position that had it.
    latest: Vec<Option<u32>>,
    /// For each position in the window, the one before it with the same hash.
    earlier: Vec<Option<u32>>,
    /// Go holds two windows of input at a time, and can use nothing before them.
    floor: usize,
    tokens: Vec<Token>,
    /// The input that the tokens stand for.
    block: std::ops::Range<usize>,
    output: Bits,
}

impl Encoder<'_> {
    /// Each token is held back for one byte, in case a longer match starts there.
    fn tokenise(&mut self) {
        let (mut at, mut held) = (0, None::<Token>);
        while at < self.input.len() {
            let buffered = self.floor + 2 * WINDOW;
            if at + SHORTEST_MATCH + LONGEST_MATCH > buffered && buffered < self.input.len() {
                self.floor += WINDOW;
            }
            let held_length = held.map_or(0, Token::length);
            let same_hash = self.remember(at);
            let candidate = if held_length < EAGER_MATCH { same_hash } else { None };
            let found = self.longest_match(at, candidate).unwrap_or(Token::Byte(self.input[at]));
            held.inspect(|token| {
                let is_beaten = found.length() > token.length();
                self.emit(if is_beaten { Token::Byte(self.input[at - 1]) } else { *token });
            });
            held = (self.block.end == at).then_some(found);
            for covered in at + 1..self.block.end {
                self.remember(covered);
            }
            at = self.block.end.max(at + 1);
        }
        held.inspect(|token| self.emit(*token));
    }

    /// Adds `at` to the hash chains, and returns the last position before it with the same hash.
    fn remember(&mut self, at: usize) -> Option<u32> {
        let word = u32::from_be_bytes(*self.input[at..].first_chunk()?);
        let hash = word.wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
        self.earlier[at % WINDOW] = self.latest[hash as usize].replace(at as u32);
        self.earlier[at % WINDOW]
    }

    fn longest_match(&self, at: usize, first: Option<u32>) -> Option<Token> {
        let wanted = &self.input[at..self.input.len().min(at + LONGEST_MATCH)];
        let oldest = at.saturating_sub(WINDOW).max(self.floor);
        let next = |from: &u32| self.earlier[*from as usize % WINDOW].filter(|earlier| earlier < from);
        let candidates = std::iter::successors(first, next).map(|from| from as usize);
        let mut best = None;
        for from in candidates.take(CANDIDATES).take_while(|from| *from >= oldest) {
            let length = wanted.iter().zip(&self.input[from..]).take_while(|(a, b)| a == b).count();
            let shortest = SHORTEST_MATCH + usize::from(at - from > NEAR);
            if length >= shortest && length > best.map_or(0, Token::length) {
                best = Some(Token::Match { length, distance: at - from });
                if length >= GOOD_MATCH.min(wanted.len()) {
                    break;
                }
            }
        }
        best
    }

    fn emit(&mut self, token: Token) {
        self.tokens.push(token);
        self.block.end += token.length();
        if self.tokens.len() == TOKENS_PER_BLOCK {
            self.end_block();
        }
    }

    fn end_block(&mut self) {
        if !self.tokens.is_empty() {
            let original = (self.block.start >= self.floor).then(|| &self.input[self.block.clone()]);
            self.output.smallest_block(&self.tokens, original);
        }
        self.tokens.clear();
        self.block.start = self.block.end;
    }
}
