use super::*;
use crate::source::{Line, Text};

const READ: &str = "out[i] = tile[x][y];";

/// Asks for 4 B more in rows of 128 B, for the access on the line that holds [`READ`].
fn padded(source: &str, kernel: &str) -> Result<Padding, Refusal> {
    let text = Text::new(source.to_owned());
    let header = Text::new("#pragma once\nconstexpr int TILE = 32;\ntypedef float real;".to_owned());
    let line = text.line_at(source.find("out[i] =").unwrap());
    pad(&PaddingRequest { texts: vec![&text, &header], lines: vec![(0, line)], kernel, row_bytes: 128, pad_bytes: 4 })
}

fn declaring(above: &str, declaration: &str) -> Result<Padding, Refusal> {
    padded(&format!("{above}\n__global__ void k(float* out) {{\n{declaration}\n{READ}\n}}"), "k")
}

/// `statement` is on line 4.
fn using(above: &str, statement: &str) -> Result<Padding, Refusal> {
    declaring(above, &format!("__shared__ float tile[TILE][TILE];\n{statement}"))
}

#[test]
fn the_last_dimension_grows_by_whole_elements() {
    for (above, declaration, expected) in [
        ("", "__shared__ float tile[TILE][TILE];", "tile[TILE][TILE + 1]"),
        ("", "static __shared__ real other[8], tile[4][0x20];", "tile[4][0x20 + 1]"),
        ("", "__shared__ alignas(16) __half tile[8][2 * TILE /* wide */];", "tile[8][2 * TILE + 2]"),
        ("#define N 1 << 5", "__shared__ unsigned tile[N][N];", "tile[N][(N) + 1]"),
        ("#define N \\\r\n (1 << 5)", "__shared__ int tile[N][N];", "tile[N][N + 1]"),
        ("using T = char;", "__shared__ T tile[4][128 / sizeof(T)];", "tile[4][128 / sizeof(T) + 4]"),
        ("const int N = 8;", "constexpr int N = 32; __shared__ float tile[N][N];", "tile[N][N + 1]"),
    ] {
        assert_eq!(declaring(above, declaration).unwrap().declarator, expected);
    }
    let buffered = padded("void k() { __shared__ float tile[2][8][32]; out[i] = tile[0][x][y]; }", "k").unwrap();
    assert_eq!((&*buffered.declarator, buffered.growth), ("tile[2][8][32 + 1]", Some(2 * 8 * 4)));
}

#[test]
fn a_template_is_judged_by_the_traced_arguments() {
    let source = format!("template <typename T, int N = 8>\nvoid k(T* out) {{\n__shared__ T tile[N][N];\n{READ}\n}}");
    assert_eq!(padded(&source, "ns::k<float, 32u>").unwrap().declarator, "tile[N][N + 1]");
    assert!(matches!(padded(&source, "k<double, 32>"), Err(Refusal::OtherRow(_, 256))));
    assert!(matches!(padded(&source, "k<double, 16>"), Err(Refusal::PartOfElement(_))));
    assert!(matches!(padded(&source, "k"), Err(Refusal::UnknownRow(_))));
}

#[test]
fn reading_and_assigning_elements_is_safe() {
    for (above, statement) in [
        ("", "tile[y][(x + 1) % TILE] += 2 * tile[y][0] & mask & tile[0][3];"),
        ("", "if (tile[y][x]) sum = fmaf(tile[y][x], a, static_cast<float>(tile[x][y]));"),
        ("", "float v = x < 4 ? tile[y][x] : 0; other.tile = &v;"),
        ("", r#"puts("&tile"); /* (float*)tile */ // &tile"#),
        ("void put(float& to, float v) {}", "put(sum, tile[y][x]);"),
        ("void other() { float* p = tile; }", ""),
        ("template <int P> void fill(int v, float (&t)[TILE][P]) { t[1][v] = 0; }", "fill(1, tile);"),
        ("template <int P> void fill(float t[][P]) { t[y][x] = 0; }", "fill(tile);"),
        ("template <class Tile> void fill(Tile& t) { t[y][x] = 0; }", "fill(tile);"),
    ] {
        assert!(using(above, statement).is_ok(), "{statement}: {:?}", using(above, statement));
    }
}

#[test]
fn each_unsafe_use_withholds_the_edit_and_is_named_by_its_line() {
    use Hazard::*;
    for (above, statement, expected, line) in [
        ("", "float* p = &tile[0][0];", Address, 4),
        ("", "auto v = *(float4*)&(tile[y][x]);", Address, 4),
        ("", "atomicAdd(&tile[y][x], 1);", Address, 4),
        ("", "auto f = [&tile] {};", Address, 4),
        ("", "auto p = &(x ? tile[y][x] : zero);", Address, 4),
        ("", "((float*)tile)[i] = 0;", Cast, 4),
        ("", "reinterpret_cast<float4*>(tile)[i] = v;", Cast, 4),
        ("", "reinterpret_cast<float4*>(tile[y])[i] = v;", Cast, 4),
        ("", "reinterpret_cast<float4&>(tile[y][x]) = v;", Cast, 4),
        ("", "(float4&)tile[y][x] = v;", Cast, 4),
        ("", "tile[0][i] = 0;", Flat, 4),
        ("", "tile[z][y * TILE + x] = 0;", Flat, 4),
        ("", "tile[y][32] = 0;", Flat, 4),
        ("", "float* p = tile[y];", Pointer, 4),
        ("", "(*tile)[i] = 0;", Pointer, 4),
        ("", "auto& alias = tile;", Pointer, 4),
        ("", "float& first = tile[y][x];", Reference, 4),
        ("", "auto at = [&]() -> float& { return tile[y][x]; };", Reference, 4),
        ("", "n = sizeof(tile) / 4;", Size, 4),
        ("", "memset(tile, 0, 4096);", Passed, 4),
        ("", "p = std::addressof(tile[y][x]);", Passed, 4),
        ("", "FLOAT4(tile[y][x]) = v;", Passed, 4),
        ("void wide(float& first) {}", "wide(tile[y][x]);", Passed, 4),
        ("void fill(float (&t)[TILE][TILE]) {}", "fill(tile);", Passed, 4),
        ("template <int P> void fill(float (&t)[TILE][P]) {}", "fill<32>(tile);", Passed, 4),
        ("template <int P> void fill(float (&t)[TILE][P]) { n = P; }", "fill(tile);", Passed, 4),
        ("template <int P> void fill(float (&t)[TILE][P]) { fill(t); }", "fill(tile);", Passed, 1),
        ("template <int P> void fill(float (&t)[TILE][P]) { p = &t[0][0]; }", "fill(tile);", Address, 1),
        ("#define WIDE(p) reinterpret_cast<float4*>(&(p))[0]", "WIDE(tile[y][x]) = v;", Macro, 4),
        ("#define AT(i) ((float*)tile)[i]", "AT(i) = 0;", Macro, 1),
    ] {
        match using(above, statement) {
            Err(Refusal::Use { hazard, line: found, .. }) => {
                assert_eq!((hazard, Some(found)), (expected, Line::new(line)), "{statement}");
            }
            other => panic!("{statement}: {other:?}"),
        }
    }
}

#[test]
fn an_array_that_is_in_doubt_is_left_alone() {
    let twice = "#if A\n__shared__ float tile[32][32];\n#else\n__shared__ float tile[8][32];\n#endif";
    let unbalanced = "__shared__ float tile[32][32];\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}";
    for (above, declaration, expected) in [
        ("", "extern __shared__ float tile[][32];", "NoArray"),
        ("__shared__ float tile[32][32];", "", "NoArray"),
        ("", "__shared__ float all[32][32]; auto tile = all;", "NoArray"),
        ("", unbalanced, "NoArray"),
        ("", twice, "SeveralArrays"),
        ("", "__shared__ float tile[32][32], out[32][32];", "SeveralArrays"),
        ("", "__shared__ float tile[32 * 32];", "OneDimension"),
        ("", "__shared__ float tile[32][FROM_THE_COMMAND_LINE];", "UnknownRow"),
        ("", "__shared__ Pixel tile[32][32];", "UnknownRow"),
        ("#if A\n#define N 32\n#else\n#define N 64\n#endif", "__shared__ float tile[N][N];", "UnknownRow"),
        ("#define N (N + N)", "__shared__ float tile[N][N];", "UnknownRow"),
        ("", "__shared__ float tile[32][16];", "OtherRow"),
    ] {
        let refusal = format!("{:?}", declaring(above, declaration).unwrap_err());
        assert!(refusal.starts_with(expected), "{declaration}: {refusal}");
    }
    assert_eq!(declaring("", "__shared__ float tile[32][32], out[32][8];").unwrap().declarator, "tile[32][32 + 1]");
}

#[test]
fn any_text_is_refused_or_padded_without_a_panic() {
    let words: Vec<&str> =
        "tile tile [ ] [0] [y] ( ) { } ? : , ; = & . fill return sizeof ' \" R\"( /* \\ \n #define é"
            .split(' ')
            .collect();
    let mut rng = fastrand::Rng::with_seed(16);
    let mut outcomes = [0, 0];
    for _ in 0..3000 {
        let statement: Vec<&str> = (0..rng.usize(..7)).map(|_| words[rng.usize(..words.len())]).collect();
        outcomes[usize::from(using("void fill(auto& t) {}", &statement.join(" ")).is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}
