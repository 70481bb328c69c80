//! Writes the blocks of RFC 1951.

const END_OF_BLOCK: usize = 256;
const LENGTH_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

#[derive(Clone, Copy)]
pub(super) enum Token {
    Byte(u8),
    Match { length: usize, distance: usize },
}

/// A letter of one of the alphabets, and the bits that follow its code.
#[derive(Clone, Copy)]
struct Symbol {
    letter: usize,
    extra: usize,
    extra_bits: usize,
}

impl Symbol {
    fn plain(letter: usize) -> Self {
        Self { letter, extra: 0, extra_bits: 0 }
    }

    /// Letters from `first` stand for ranges that double in size after every 2^`steps` of them.
    fn ranged(first: usize, value: usize, steps: u32) -> Self {
        let extra_bits = value.checked_ilog2().unwrap_or(0).saturating_sub(steps) as usize;
        let letter = first + (extra_bits << steps) + (value >> extra_bits);
        Self { letter, extra: value % (1 << extra_bits), extra_bits }
    }
}

impl Token {
    /// How many bytes it stands for.
    pub fn length(self) -> usize {
        if let Self::Match { length, .. } = self { length } else { 1 }
    }

    fn symbols(self) -> (Symbol, Option<Symbol>) {
        match self {
            Self::Byte(byte) => (Symbol::plain(byte.into()), None),
            Self::Match { length, distance } => (
                if length == 258 { Symbol::plain(285) } else { Symbol::ranged(257, length - 3, 2) },
                Some(Symbol::ranged(0, distance - 1, 1)),
            ),
        }
    }
}

/// A Huffman code.
struct Code {
    lengths: Vec<usize>,
    words: Vec<usize>,
}

impl Code {
    fn canonical(lengths: Vec<usize>) -> Self {
        let (mut words, mut next) = (vec![0; lengths.len()], 0usize);
        for length in 1..=15 {
            next *= 2;
            for letter in (0..lengths.len()).filter(|letter| lengths[*letter] == length) {
                words[letter] = next.reverse_bits() >> (usize::BITS as usize - length);
                next += 1;
            }
        }
        Self { lengths, words }
    }

    fn fixed() -> (Self, Self) {
        let lengths = [(8, 144), (9, 112), (7, 24), (8, 8)].map(|(length, count)| vec![length; count]);
        (Self::canonical(lengths.concat()), Self::canonical(vec![5; 30]))
    }

    /// The best code with no word over `limit` bits, by package-merge. It ends at the last letter used.
    fn fitted(symbols: &[Symbol], limit: usize) -> Self {
        let mut counts = vec![0; symbols.iter().map(|symbol| symbol.letter + 1).max().unwrap_or(0)];
        symbols.iter().for_each(|symbol| counts[symbol.letter] += 1);
        let used = counts.iter().enumerate().filter(|(_, count)| **count > 0);
        let leaves: Vec<(usize, Option<usize>)> = used.map(|(letter, count)| (*count, Some(letter))).collect();
        let mut levels: Vec<Vec<(usize, Option<usize>)>> = Vec::new();
        for _ in 0..limit.min(leaves.len() - 1).max(1) {
            let pairs = levels.last().into_iter().flat_map(|level| level.chunks_exact(2));
            let mut level: Vec<_> = pairs.map(|pair| (pair[0].0 + pair[1].0, None)).chain(leaves.clone()).collect();
            level.sort();
            levels.push(level);
        }
        let (mut lengths, mut taken) = (vec![0; counts.len()], (2 * leaves.len() - 2).max(1));
        for level in levels.iter().rev() {
            let chosen = &level[..taken];
            chosen.iter().filter_map(|item| item.1).for_each(|letter| lengths[letter] += 1);
            taken = 2 * chosen.iter().filter(|item| item.1.is_none()).count();
        }
        Self::canonical(lengths)
    }

    fn cost(&self, symbols: &[Symbol]) -> usize {
        symbols.iter().map(|symbol| self.lengths[symbol.letter] + symbol.extra_bits).sum()
    }
}

/// The lengths of a block's own codes, with runs shortened.
fn run_lengths(lengths: &[usize]) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for run in lengths.chunk_by(|a, b| a == b) {
        let (length, mut left) = (run[0], run.len());
        while left > 0 {
            let (letter, least, most, extra_bits) = match (length, left) {
                (0, 11..) => (18, 11, 138, 7),
                (0, 3..) => (17, 3, 10, 3),
                (_, 3..) if left < run.len() => (16, 3, 6, 2),
                _ => (length, 1, 1, 0),
            };
            symbols.push(Symbol { letter, extra: left.min(most) - least, extra_bits });
            left -= left.min(most);
        }
    }
    symbols
}

pub(super) struct Bits {
    pub bytes: Vec<u8>,
    /// The unused bits of the last byte.
    free: usize,
}

impl Bits {
    pub fn after(header: &[u8]) -> Self {
        Self { bytes: header.to_vec(), free: 0 }
    }

    fn write(&mut self, mut value: usize, mut count: usize) {
        if let Some(last) = self.bytes.last_mut() {
            *last |= (value << (8 - self.free)) as u8;
        }
        value >>= self.free;
        while count > self.free {
            self.bytes.push(value as u8);
            (value, count, self.free) = (value >> 8, count - self.free, 8);
        }
        self.free -= count;
    }

    fn symbol(&mut self, code: &Code, symbol: Symbol) {
        self.write(code.words[symbol.letter], code.lengths[symbol.letter]);
        self.write(symbol.extra, symbol.extra_bits);
    }

    pub fn stored_block(&mut self, content: &[u8], is_last: bool) {
        self.write(is_last.into(), 3);
        self.free = 0;
        let length = content.len() as u16;
        self.bytes.extend([&length.to_le_bytes(), &(!length).to_le_bytes(), content].concat());
    }

    /// Writes a block in the smallest of three forms: with the fixed codes, with codes of its own, or as the `original`
    /// bytes.
    pub fn smallest_block(&mut self, tokens: &[Token], original: Option<&[u8]>) {
        let mut symbols: Vec<_> = tokens.iter().map(|token| token.symbols()).collect();
        symbols.push((Symbol::plain(END_OF_BLOCK), None));
        let literals: Vec<Symbol> = symbols.iter().map(|pair| pair.0).collect();
        let mut distances: Vec<Symbol> = symbols.iter().filter_map(|pair| pair.1).collect();
        if distances.is_empty() {
            distances.push(Symbol::plain(0));
        }
        let cost = |codes: &(Code, Code)| codes.0.cost(&literals) + codes.1.cost(&distances);
        let (fixed, own) = (Code::fixed(), (Code::fitted(&literals, 15), Code::fitted(&distances, 15)));
        let table = Table::of(&own);
        let (fixed_cost, own_cost) = (3 + cost(&fixed), table.cost() + cost(&own));
        let is_smaller = |bytes: &&[u8]| bytes.len() <= 0xffff && (bytes.len() + 5) * 8 < fixed_cost.min(own_cost);
        if let Some(original) = original.filter(is_smaller) {
            return self.stored_block(original, false);
        }
        let codes = if own_cost < fixed_cost {
            table.write(&own, self);
            own
        } else {
            self.write(0b010, 3);
            fixed
        };
        for (literal, distance) in symbols {
            self.symbol(&codes.0, literal);
            distance.inspect(|distance| self.symbol(&codes.1, *distance));
        }
    }
}

/// How a block describes its own codes.
struct Table {
    runs: Vec<Symbol>,
    code: Code,
    /// The lengths of `code`, in the order and to the extent that they are written.
    listed: Vec<usize>,
}

impl Table {
    fn of(codes: &(Code, Code)) -> Self {
        let runs = run_lengths(&[&codes.0.lengths[..], &codes.1.lengths].concat());
        let code = Code::fitted(&runs, 7);
        let mut listed = LENGTH_ORDER.map(|letter| code.lengths.get(letter).copied().unwrap_or(0)).to_vec();
        while listed.len() > 4 && listed.pop_if(|length| *length == 0).is_some() {}
        Self { runs, code, listed }
    }

    fn cost(&self) -> usize {
        17 + 3 * self.listed.len() + self.code.cost(&self.runs)
    }

    fn write(&self, codes: &(Code, Code), output: &mut Bits) {
        output.write(0b100, 3);
        output.write(codes.0.lengths.len() - 257, 5);
        output.write(codes.1.lengths.len() - 1, 5);
        output.write(self.listed.len() - 4, 4);
        self.listed.iter().for_each(|length| output.write(*length, 3));
        self.runs.iter().for_each(|run| output.symbol(&self.code, *run));
    }
}
