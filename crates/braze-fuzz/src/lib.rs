//! Seeded damage to inputs, for the tests of other crates.

use std::ops::Range;

/// The seeds of one test: `count` of them, or `BRAZE_FUZZ` times as many for a longer search.
pub fn seeds(count: u64) -> Range<u64> {
    let factor = std::env::var("BRAZE_FUZZ").map_or(1, |factor| factor.parse().expect("BRAZE_FUZZ is a number"));
    0..count * factor
}

/// A copy of `sound` with up to three bytes or runs of bytes changed, dropped or repeated.
pub fn damaged(sound: &[u8], seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = sound.to_vec();
    for _ in 0..random.usize(1..=3) {
        if bytes.is_empty() {
            break;
        }
        let place = random.usize(..bytes.len());
        let run = place..bytes.len().min(place + random.usize(1..16));
        match random.u8(..6) {
            0 => bytes[place] ^= 1 << random.u8(..8),
            1 => bytes[run].fill(if random.bool() { 0 } else { 0xff }),
            // A byte from elsewhere is likely to mean something in this format.
            2 => bytes[place] = sound[random.usize(..sound.len())],
            3 => drop(bytes.drain(run)),
            4 => {
                let copy = bytes[run].to_vec();
                let to = random.usize(..bytes.len());
                bytes.splice(to..to, copy);
            }
            _ if random.u8(..4) == 0 => bytes.truncate(place),
            _ => bytes[place] = random.u8(..),
        }
    }
    bytes
}
