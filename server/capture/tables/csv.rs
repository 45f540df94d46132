//! CSV files with named columns, as AMD's tools write them and as spreadsheets save them again.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use crate::source::decode;
use crate::trace::{Problem, limits};

pub struct CsvTable<R> {
    path: PathBuf,
    reader: csv::Reader<Guard<io::Chain<Cursor<Vec<u8>>, R>>>,
    names: Vec<String>,
    record: csv::ByteRecord,
    delimiter: u8,
    lines_above: u64,
}

/// Refuses an endless row, and a last line that stops inside quotes.
struct Guard<R> {
    input: R,
    since_row: u64,
    in_quotes: bool,
}

impl<R: Read> Read for Guard<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.since_row > limits::CSV_ROW_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let count = self.input.read(buffer)?;
        self.since_row += count as u64;
        let line_start = memchr::memrchr2(b'\n', b'\r', &buffer[..count]);
        let quotes = memchr::memchr_iter(b'"', &buffer[line_start.unwrap_or(0)..count]).count();
        self.in_quotes = (self.in_quotes && line_start.is_none()) != (quotes % 2 == 1);
        if count == 0 && self.in_quotes {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(count)
    }
}

impl<R: Read> CsvTable<R> {
    /// The header is the first line that names `column`. A title or Excel's `sep=;` can stand above it.
    pub fn new(path: &Path, mut input: R, column: &str) -> Result<Self, Problem> {
        const START_BYTES: u64 = 8192;
        let mut start = Vec::new();
        input.by_ref().take(START_BYTES).read_to_end(&mut start).map_err(|error| Problem::io(path, &error))?;
        let named = start.windows(column.len()).position(|name| name.eq_ignore_ascii_case(column.as_bytes()));
        let header = memchr::memrchr2(b'\n', b'\r', &start[..named.unwrap_or(0)]).map_or(0, |end| end + 1);
        let lines_above = memchr::memchr_iter(b'\n', &start[..header]).count() as u64;
        let delimiter = start[header..].iter().copied().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
        let input = Cursor::new(start.split_off(header)).chain(input);
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .from_reader(Guard { input, since_row: 0, in_quotes: false });
        let mut table = Self {
            path: path.to_owned(),
            reader,
            names: Vec::new(),
            record: csv::ByteRecord::new(),
            delimiter,
            lines_above,
        };
        if !table.advance()? {
            return Err(Problem::unfinished(path));
        }
        table.names = (0..table.record.len()).map(|index| table.cell(index).to_lowercase()).collect();
        while table.names.pop_if(|name| name.is_empty()).is_some() {}
        Ok(table)
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known.eq_ignore_ascii_case(name))
    }

    pub fn required(&self, name: &str) -> Result<usize, Problem> {
        self.column(name).ok_or_else(|| Problem::garbled(&self.path, format!("it has no {name} column")))
    }

    /// Moves to the next row that is not blank.
    pub fn advance(&mut self) -> Result<bool, Problem> {
        loop {
            self.reader.get_mut().since_row = 0;
            if !self.reader.read_byte_record(&mut self.record).map_err(|error| self.problem(&error))? {
                return Ok(false);
            }
            if self.record.as_slice().trim_ascii().is_empty() {
                continue;
            }
            // A spreadsheet may drop an empty last cell, but no more.
            if self.record.len() + 1 < self.names.len() {
                let line = self.line();
                let at_end = !self.reader.read_byte_record(&mut self.record).unwrap_or(true);
                let short = || Problem::garbled(&self.path, format!("line {line} has too few columns"));
                return Err(if at_end { Problem::unfinished(&self.path) } else { short() });
            }
            return Ok(true);
        }
    }

    /// The last column takes any surplus cells, since rocprofv3 does not escape quotes.
    pub fn cell(&self, column: usize) -> Cow<'_, str> {
        let surplus = column + 1 == self.names.len() && self.record.len() > self.names.len();
        if surplus {
            let cells: Vec<&[u8]> = self.record.iter().skip(column).filter(|cell| !cell.is_empty()).collect();
            return decode(cells.join(&self.delimiter).trim_ascii()).into_owned().into();
        }
        decode(self.record.get(column).unwrap_or_default().trim_ascii())
    }

    pub fn number(&self, column: usize) -> Result<u64, Problem> {
        let cell = self.cell(column);
        let parsed = match cell.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => cell.strip_suffix(".0").unwrap_or(&cell).parse(),
        };
        parsed.map_err(|_| {
            let cell: String = cell.chars().take(40).collect();
            let cause = format!("Line {} has {cell:?} where a whole number belongs.", self.line());
            Problem::new(
                &self.path,
                format!("{cause} If a spreadsheet rounded or reformatted it, use the original file."),
            )
        })
    }

    fn problem(&self, error: &csv::Error) -> Problem {
        match error.kind() {
            csv::ErrorKind::Io(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                Problem::too_many_bytes(&self.path, " in a row", limits::CSV_ROW_BYTES)
            }
            csv::ErrorKind::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Problem::unfinished(&self.path)
            }
            csv::ErrorKind::Io(error) => Problem::io(&self.path, error),
            _ => Problem::garbled(&self.path, error),
        }
    }

    fn line(&self) -> u64 {
        self.lines_above + self.record.position().map_or(0, csv::Position::line)
    }
}
