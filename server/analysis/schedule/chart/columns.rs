//! Reduces one row of a chart to columns.
//!
//! A column shows the cause that takes most of its time, and of that cause the piece that takes most. Neighbours that
//! show the same piece become one span. So a row never has more spans than columns, and once the columns are
//! narrower than the pieces, each piece is a span.

use strum::VariantArray;

use super::LastWave;
use crate::analysis::lines::cause::Cause;
use crate::analysis::window::Window;
use crate::gpu::Time;
use crate::trace::RowIndex;

const CAUSES: usize = Cause::VARIANTS.len();

/// A window, cut into columns of whole cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub window: Window,
    pub columns: usize,
}

impl Grid {
    /// It has fewer columns than asked for when the window has fewer cycles.
    pub fn new(window: Window, columns: usize) -> Self {
        Self { window, columns: (columns as Time).min(window.to - window.from).max(1) as usize }
    }

    pub fn cycles(self) -> Time {
        self.window.to - self.window.from
    }

    /// The first cycle of a column.
    pub fn start_of(self, column: usize) -> Time {
        self.window.from + (self.cycles() as u128 * column as u128).div_ceil(self.columns as u128) as Time
    }

    /// The column of a cycle of the window.
    pub fn column_of(self, time: Time) -> usize {
        ((time - self.window.from) as u128 * self.columns as u128 / self.cycles() as u128) as usize
    }
}

/// The time that one execution of an instruction adds to its row, or the gap before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub begin: Time,
    pub end: Time,
    pub cause: Cause,
    pub row: RowIndex,
    /// The part in which the instruction was not yet accepted.
    pub stall: Time,
    pub awaited: Option<Awaited>,
}

/// The memory operation that a wait was for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Awaited {
    pub row: RowIndex,
    pub issued: Time,
}

impl Piece {
    pub fn new(begin: Time, end: Time, cause: Cause, row: RowIndex) -> Self {
        Self { begin, end, cause, row, stall: 0, awaited: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub column: usize,
    pub width: usize,
    /// How many cycles of these columns have the piece's cause. In a matrix pipe, how many are busy.
    pub filled: Time,
    pub piece: Piece,
    /// For a barrier, the wave that all waited for, where that is known.
    pub last_wave: Option<LastWave>,
}

/// One row.
#[derive(Clone, Debug, Default)]
pub struct Strip {
    pub spans: Vec<Span>,
    /// The window's cycles by cause. These are exact, whatever the columns leave out.
    pub totals: [Time; CAUSES],
}

pub struct Columns {
    grid: Grid,
    is_pipe: bool,
    strip: Strip,
    /// The column that is being filled, and its end.
    column: usize,
    column_end: Time,
    /// By cause: its cycles in the column, and the piece that has most of them.
    cycles: [Time; CAUSES],
    longest: [Option<(Time, Piece)>; CAUSES],
    /// The end of the latest piece.
    horizon: Time,
}

impl Columns {
    pub fn of_slot(grid: Grid) -> Self {
        Self {
            grid,
            is_pipe: false,
            strip: Strip::default(),
            column: 0,
            column_end: grid.start_of(1),
            cycles: [0; CAUSES],
            longest: [None; CAUSES],
            horizon: grid.window.from,
        }
    }

    pub fn of_pipe(grid: Grid) -> Self {
        Self { is_pipe: true, ..Self::of_slot(grid) }
    }

    /// Pieces come in order. What lies under an earlier one, or outside the window, is left out.
    #[inline]
    pub fn add(&mut self, piece: Piece) {
        let mut time = piece.begin.max(self.horizon);
        let end = piece.end.min(self.grid.window.to);
        let cause = piece.cause as usize;
        while time < end {
            if time >= self.column_end {
                self.close_column();
                self.column = self.grid.column_of(time);
                self.column_end = self.grid.start_of(self.column + 1);
            }
            let part = end.min(self.column_end) - time;
            self.cycles[cause] += part;
            if self.longest[cause].as_ref().is_none_or(|(most, _)| part > *most) {
                self.longest[cause] = Some((part, piece));
            }
            time += part;
            self.horizon = time;
        }
    }

    pub fn finish(mut self) -> Strip {
        self.close_column();
        self.strip
    }

    fn close_column(&mut self) {
        let cycles = std::mem::take(&mut self.cycles);
        let longest = std::mem::take(&mut self.longest);
        for (total, more) in self.strip.totals.iter_mut().zip(cycles) {
            *total += more;
        }
        let Some((_, piece)) = longest.into_iter().flatten().max_by_key(|(_, piece)| cycles[piece.cause as usize])
        else {
            return;
        };
        let filled = cycles[if self.is_pipe { Cause::Matrix } else { piece.cause } as usize];
        // A pipe is drawn as high as it is busy, so a column that is partly busy stays apart.
        let is_even = |filled: Time, first: usize| filled == 0 || filled == self.column_end - self.grid.start_of(first);
        match self.strip.spans.last_mut() {
            Some(last) if last.piece == piece && (!self.is_pipe || is_even(last.filled + filled, last.column)) => {
                last.width = self.column + 1 - last.column;
                last.filled += filled;
            }
            _ => self.strip.spans.push(Span { column: self.column, width: 1, filled, piece, last_wave: None }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_column_shows_what_counting_its_cycles_gives() {
        let mut random = fastrand::Rng::with_seed(16);
        for _ in 0..300 {
            let mut pieces = Vec::new();
            let mut by_cycle = Vec::new();
            for row in 0..40 {
                by_cycle.extend(vec![None; if random.u8(..6) == 0 { random.usize(..30) } else { 0 }]);
                let begin = by_cycle.len() as Time;
                let piece = Piece::new(begin, begin + random.i64(1..25), Cause::VARIANTS[random.usize(..3)], row);
                by_cycle.resize(piece.end as usize, Some(piece));
                pieces.push(piece);
            }
            let from = random.i64(0..100);
            let grid = Grid::new(Window { from, to: from + random.i64(1..600) }, random.usize(1..200));
            let mut columns = Columns::of_slot(grid);
            pieces.iter().for_each(|&piece| columns.add(piece));
            let strip = columns.finish();

            let mut counts = vec![[0; CAUSES]; grid.columns];
            for time in grid.window.from..grid.window.to {
                let column = grid.column_of(time);
                assert!((grid.start_of(column)..grid.start_of(column + 1)).contains(&time));
                if let Some(Some(piece)) = by_cycle.get(time as usize) {
                    counts[column][piece.cause as usize] += 1;
                }
            }
            for cause in 0..CAUSES {
                assert_eq!(strip.totals[cause], counts.iter().map(|count| count[cause]).sum::<Time>());
            }
            for (column, count) in counts.iter().enumerate() {
                let span = strip.spans.iter().find(|span| (span.column..span.column + span.width).contains(&column));
                assert_eq!(span.map_or(0, |span| count[span.piece.cause as usize]), *count.iter().max().unwrap());
                let (start, end) = (grid.start_of(column), grid.start_of(column + 1));
                assert!(span.is_none_or(|span| span.piece.begin < end && span.piece.end > start));
            }
            assert!(strip.spans.is_sorted_by(|a, b| a.column + a.width <= b.column && a.piece != b.piece));
        }
    }
}
