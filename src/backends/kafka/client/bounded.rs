//! Keeps a garbled answer from exhausting memory.
//!
//! The decoder reserves room for as many items as an array declares, and a failed allocation ends the
//! process. So it reads through this buffer, which refuses any count above [`LARGEST_COUNT`].

use std::ops::Range;

use bytes::{Buf, Bytes, TryGetError};
use kafka_protocol::protocol::buf::ByteBuf;

const LONGEST_VARINT: u32 = 3;
const LARGEST_COUNT: i32 = (1 << (7 * LONGEST_VARINT)) - 1;

pub struct Bounded {
    bytes: Bytes,
    /// In a flexible message, counts are varints. In the older kind they are 32-bit integers, and none
    /// of those that trueup reads has any other large integer of that size.
    is_flexible: bool,
    /// How many bytes in a row have said that a varint goes on.
    continued: u32,
}

impl Bounded {
    pub fn new(bytes: Bytes, is_flexible: bool) -> Self {
        Self { bytes, is_flexible, continued: 0 }
    }

    fn too_large(&self) -> TryGetError {
        TryGetError { requested: usize::MAX, available: self.remaining() }
    }
}

impl Buf for Bounded {
    fn remaining(&self) -> usize {
        self.bytes.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.bytes.chunk()
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
    }

    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        let byte = self.bytes.try_get_u8()?;
        self.continued = if byte < 0x80 { 0 } else { self.continued + 1 };
        if self.continued < LONGEST_VARINT { Ok(byte) } else { Err(self.too_large()) }
    }

    fn try_get_i32(&mut self) -> Result<i32, TryGetError> {
        let number = self.bytes.try_get_i32()?;
        if self.is_flexible || number <= LARGEST_COUNT { Ok(number) } else { Err(self.too_large()) }
    }
}

impl ByteBuf for Bounded {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.bytes.peek_bytes(range)
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        self.bytes.get_bytes(size)
    }
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::{DescribeAclsResponse, MetadataResponse};
    use kafka_protocol::protocol::Decodable;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_array_that_declares_billions_of_items_is_refused() {
        let flexible = Bytes::from_static(&[0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x0f]);
        assert!(MetadataResponse::decode(&mut Bounded::new(flexible, true), 12).is_err());
        let older = Bytes::from_static(&[0, 0, 0, 0, 0, 0, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff]);
        assert!(DescribeAclsResponse::decode(&mut Bounded::new(older, false), 1).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn what_decodes_within_bounds_is_what_decodes_without(
            bytes in prop::collection::vec(prop_oneof![6 => 0..2_u8, 1 => any::<u8>()], 0..64),
        ) {
            let mut bytes = Bytes::from(bytes);
            if let Ok(answer) = MetadataResponse::decode(&mut Bounded::new(bytes.clone(), true), 12) {
                prop_assert_eq!(answer, MetadataResponse::decode(&mut bytes, 12).unwrap());
            }
        }
    }
}
