//! The addresses that one wave gives one memory instruction.

/// How well a hardware rule is established, best first. `docs/addresses.md` gives the sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// AMD documents it, or has published a measurement.
    Documented,
    /// Somebody else has.
    Measured,
    Inferred,
    /// AMD's own sources disagree.
    Disputed,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lanes {
    /// 32 or 64.
    count: usize,
    mask: u64,
    /// Inactive lanes hold 0.
    addresses: [u64; 64],
}

impl Lanes {
    /// Asks for the address of each lane below `count` that is in `mask`.
    pub fn new(count: usize, mask: u64, address: impl Fn(usize) -> u64) -> Self {
        let (count, mask) = if count > 32 { (64, mask) } else { (32, mask & 0xffff_ffff) };
        let mut addresses = [0; 64];
        if mask == u64::MAX >> (64 - count) {
            for (lane, slot) in addresses[..count].iter_mut().enumerate() {
                *slot = address(lane);
            }
        } else {
            for lane in members(mask) {
                addresses[lane] = address(lane);
            }
        }
        Self { count, mask, addresses }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn mask(&self) -> u64 {
        self.mask
    }

    pub fn get(&self, lane: usize) -> Option<u64> {
        (lane < self.count && (self.mask >> lane) & 1 == 1).then(|| self.addresses[lane])
    }

    /// Each active lane with its address, in lane order.
    pub fn active(&self) -> impl Iterator<Item = (usize, u64)> + Clone {
        self.among(u64::MAX)
    }

    pub fn among(&self, mask: u64) -> impl Iterator<Item = (usize, u64)> + Clone {
        members(self.mask & mask).map(|lane| (lane, self.addresses[lane % 64]))
    }

    pub fn map(&self, moved: impl Fn(u64) -> u64) -> Self {
        Self::new(self.count, self.mask, |lane| moved(self.addresses[lane]))
    }

    /// What to add to every address to get those of `other`, if one number does it.
    pub fn distance_to(&self, other: &Self) -> Option<i64> {
        let mut distances = self.active().map(|(lane, address)| other.addresses[lane].wrapping_sub(address));
        let first = distances.next().filter(|_| self.mask == other.mask)?;
        let same = if self.mask == u64::MAX {
            // Without a branch, this is done for several lanes at once.
            self.addresses.iter().zip(&other.addresses).fold(0, |odd, (a, b)| odd | (b.wrapping_sub(*a) ^ first)) == 0
        } else {
            distances.all(|distance| distance == first)
        };
        same.then_some(first.cast_signed())
    }

    /// The bits that any address has.
    pub fn bits(&self) -> u64 {
        self.addresses.iter().fold(0, |bits, address| bits | address)
    }

    /// The active lanes' addresses, ascending, in the first part of `buffer`.
    pub fn sorted<'a>(&self, buffer: &'a mut [u64; 64]) -> &'a [u64] {
        let sorted = &mut buffer[..self.mask.count_ones() as usize];
        for (slot, (_, address)) in sorted.iter_mut().zip(self.active()) {
            *slot = address;
        }
        sorted.sort_unstable();
        sorted
    }
}

/// The lanes of a mask, ascending.
pub fn members(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}
