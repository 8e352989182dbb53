//! The two kinds of symbol hash table: looking up a name, and building them anew at the same size.

use super::consts::*;
use super::{Encoding, Machine, Table};
use crate::Fault;

const EMPTY: Fault = Fault::Damaged("a symbol hash table has no buckets");

/// `DT_GNU_HASH`. The symbols from `first_symbol` on are sorted by bucket.
pub(crate) struct GnuHash<'a> {
    encoding: Encoding,
    pub offset: u64,
    pub first_symbol: u32,
    shift: u32,
    filter: &'a [u8],
    buckets: &'a [u8],
    /// Runs to the end of the segment.
    chains: &'a [u8],
}

impl<'a> GnuHash<'a> {
    const HEADER_SIZE: u64 = 16;

    /// A table without buckets, which is what `strip` leaves of a removed one, is ignored as the loader ignores it.
    pub fn parse(encoding: Encoding, table: Table<'a>) -> Result<Option<Self>, Fault> {
        let mut fields = encoding.fields(table.part(0, Self::HEADER_SIZE)?.bytes);
        let [bucket_count, first_symbol, filter_words, shift] = std::array::from_fn(|_| fields.read::<u32>());
        if bucket_count == 0 {
            return Ok(None);
        }
        if filter_words == 0 {
            return Err(EMPTY);
        }
        let filter_size = u64::from(filter_words) * encoding.word() as u64;
        let filter = table.part(Self::HEADER_SIZE, filter_size)?.bytes;
        let buckets = table.part(Self::HEADER_SIZE + filter_size, u64::from(bucket_count) * 4)?.bytes;
        let chains = &table.bytes[Self::HEADER_SIZE as usize + filter.len() + buckets.len()..];
        Ok(Some(GnuHash { encoding, offset: table.offset, first_symbol, shift, filter, buckets, chains }))
    }

    fn hash(name: &[u8]) -> u32 {
        name.iter().fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()))
    }

    pub fn bucket_of(&self, name: &[u8]) -> usize {
        Self::hash(name) as usize % (self.buckets.len() / 4)
    }

    /// The offset of a hash's word in the Bloom filter, and its two bits there.
    fn filter_bits(&self, hash: u32) -> (usize, u64) {
        let word = self.encoding.word();
        let bits = word as u32 * 8;
        let index = (hash / bits) as usize & (self.filter.len() / word - 1);
        (index * word, 1 << (hash % bits) | 1 << (hash.wrapping_shr(self.shift) % bits))
    }

    /// The symbols of the chain that starts at `start`, each with its stored hash.
    fn chain(&self, start: u32) -> impl Iterator<Item = (u32, u32)> {
        let skipped = start.checked_sub(self.first_symbol).filter(|_| start != 0);
        let words = skipped.and_then(|skipped| self.chains.get(skipped as usize * 4..)).unwrap_or_default();
        let hashes = words.chunks_exact(4).map(|word| self.encoding.get(word) as u32);
        let mut ended = false;
        (start..u32::MAX).zip(hashes.take_while(move |hash| !std::mem::replace(&mut ended, hash & 1 == 1)))
    }

    pub fn candidates(&self, name: &[u8]) -> impl Iterator<Item = u32> {
        let hash = Self::hash(name);
        let (at, bits) = self.filter_bits(hash);
        let passes = self.encoding.get(&self.filter[at..][..self.encoding.word()]) & bits == bits;
        let bucket = hash as usize % (self.buckets.len() / 4);
        let start = if passes { self.encoding.get(&self.buckets[bucket * 4..][..4]) as u32 } else { 0 };
        self.chain(start).filter(move |(_, stored)| stored | 1 == hash | 1).map(|(index, _)| index)
    }

    /// One more than the index of the last symbol in the table.
    pub fn symbol_count(&self) -> u64 {
        let last_start = self.buckets.chunks_exact(4).map(|word| self.encoding.get(word) as u32).max().unwrap_or(0);
        self.chain(last_start).last().map_or(self.first_symbol.into(), |(index, _)| u64::from(index) + 1)
    }

    pub fn size(&self) -> u64 {
        let chains = (self.symbol_count() - u64::from(self.first_symbol)) * 4;
        Self::HEADER_SIZE + (self.filter.len() + self.buckets.len()) as u64 + chains
    }

    /// The table for `names`: those of the hashed symbols, sorted by [`Self::bucket_of`].
    pub fn rebuild(&self, names: &[&[u8]]) -> Vec<u8> {
        let (encoding, word) = (self.encoding, self.encoding.word());
        let (mut filter, mut buckets) = (vec![0; self.filter.len()], vec![0; self.buckets.len()]);
        let mut chains = vec![0; names.len() * 4];
        let mut next_bucket = None;
        for (position, name) in names.iter().enumerate().rev() {
            let (hash, bucket) = (Self::hash(name), self.bucket_of(name));
            let (at, bits) = self.filter_bits(hash);
            let merged = encoding.get(&filter[at..][..word]) | bits;
            encoding.set(&mut filter[at..][..word], merged);
            encoding.set(&mut buckets[bucket * 4..][..4], u64::from(self.first_symbol) + position as u64);
            let ends_chain = next_bucket.replace(bucket) != Some(bucket);
            encoding.set(&mut chains[position * 4..][..4], u64::from(hash & !1 | u32::from(ends_chain)));
        }
        let mut header = Vec::new();
        for field in [buckets.len() / 4, self.first_symbol as usize, filter.len() / word, self.shift as usize] {
            encoding.push(&mut header, field as u32);
        }
        [header, filter, buckets, chains].concat()
    }
}

/// `DT_HASH`. It chains every symbol, defined or not, in any order.
pub(crate) struct SysvHash<'a> {
    encoding: Encoding,
    pub table: Table<'a>,
    width: usize,
    bucket_count: usize,
    pub symbol_count: u64,
}

impl<'a> SysvHash<'a> {
    pub fn parse(machine: Machine, table: Table<'a>) -> Result<Self, Fault> {
        let encoding = machine.encoding;
        let width = if matches!(machine.code, EM_S390 | EM_ALPHA) { encoding.word() } else { 4 };
        let (buckets, symbols) = table.part(0, 2 * width as u64)?.bytes.split_at(width);
        let (bucket_count, symbol_count) = (encoding.get(buckets), encoding.get(symbols));
        if bucket_count == 0 {
            return Err(EMPTY);
        }
        let size = bucket_count.saturating_add(symbol_count).saturating_add(2).saturating_mul(width as u64);
        Ok(SysvHash { encoding, table: table.part(0, size)?, width, bucket_count: bucket_count as usize, symbol_count })
    }

    fn bucket_slot(&self, name: &[u8]) -> usize {
        let hash = name.iter().fold(0u32, |hash, &byte| {
            let hash = (hash << 4).wrapping_add(byte.into());
            (hash ^ (hash & 0xf000_0000) >> 24) & 0x0fff_ffff
        });
        (2 + hash as usize % self.bucket_count) * self.width
    }

    fn chain_slot(&self, symbol: usize) -> usize {
        (2 + self.bucket_count + symbol) * self.width
    }

    pub fn candidates(&self, name: &[u8]) -> impl Iterator<Item = u32> {
        let read = |slot| Some(self.encoding.get_at(self.table.bytes, slot, self.width)? as u32).filter(|&at| at != 0);
        let chain = std::iter::successors(read(self.bucket_slot(name)), move |&at| read(self.chain_slot(at as usize)));
        // A damaged chain may be a loop.
        chain.take(self.symbol_count as usize)
    }

    /// The table for `names`: those of all symbols, in their order.
    pub fn rebuild(&self, names: &[&[u8]]) -> Vec<u8> {
        let mut table = self.table.bytes.to_vec();
        table[2 * self.width..].fill(0);
        for (index, name) in names.iter().enumerate().take(self.symbol_count as usize).skip(1) {
            let bucket = self.bucket_slot(name);
            table.copy_within(bucket..bucket + self.width, self.chain_slot(index));
            self.encoding.set(&mut table[bucket..][..self.width], index as u64);
        }
        table
    }
}
