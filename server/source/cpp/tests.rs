use super::*;
use crate::source::{Line, Text};

const READ: &str = "out[i] = tile[x][y];";

/// Asks for 4 B more in rows of 128 B, for the access on the line that holds [`READ`], in workgroups of 32 x 8.
fn padded(source: &str, kernel: &str, workgroup: Option<[u32; 3]>) -> Result<Padding, Refusal> {
    let text = Text::new(source.to_owned());
    let header = Text::new("#pragma once\nconstexpr int TILE = 32, ROWS = 8;\ntypedef float real;".to_owned());
    let line = (0, text.line_at(source.find("out[i] =").unwrap()));
    pad(&PaddingRequest { texts: vec![&text, &header], line, kernel, workgroup, row_bytes: 128, pad_bytes: 4 })
}

fn source(above: &str, body: &str) -> String {
    let locals = "int x = threadIdx.x, y = threadIdx.y, i = y * 32 + x; float v = 0;";
    format!("{above}\nextern \"C\" __global__ void k(float* out, int n) {{ {locals}\n{body}\n{READ}\n}}")
}

fn declaring(above: &str, declaration: &str) -> Result<Padding, Refusal> {
    padded(&source(above, declaration), "k", Some([32, 8, 1]))
}

/// `statement` is on line 4.
fn using(above: &str, statement: &str) -> Result<Padding, Refusal> {
    declaring(above, &format!("__shared__ float tile[TILE][TILE];\n{statement}"))
}

#[track_caller]
fn assert_withheld(above: &str, statement: &str, expected: &Hazard) {
    match using(above, statement) {
        Err(Refusal::Use(_, hazard, ..)) => assert_eq!(hazard, *expected, "{statement}"),
        other => panic!("{statement}: {other:?}"),
    }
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
        ("", "constexpr int N = 32; __shared__ float tile[N][N];", "tile[N][N + 1]"),
    ] {
        assert_eq!(declaring(above, declaration).unwrap().declarator, expected);
    }
    let source = "void k(int* out, int i) { __shared__ float tile[2][8][32]; out[i] = tile[0][i][3]; }";
    let buffered = padded(source, "ns::k", Some([64, 1, 1])).unwrap();
    assert_eq!((&*buffered.declarator, buffered.growth), ("tile[2][8][32 + 1]", 2 * 8 * 4));
}

#[test]
fn reading_and_assigning_elements_within_their_rows_is_safe() {
    for (above, statement) in [
        ("", "tile[y][(x + 1) % TILE] += 2 * tile[y][0] * tile[0][n & 31];"),
        ("", "if (tile[y][x] && n) { v = fmaf(tile[y][x], 0.5f, static_cast<float>(tile[x][y])); }"),
        ("", "v = x < 4 ? (float)tile[y][31 - x] : 0; atomicAdd(&out[0], v);"),
        ("", r#"printf("&tile"); /* (float*)tile */ // &tile"#),
        ("", "\n#pragma unroll\nfor (int j = 0; j < TILE; j += ROWS) v += tile[x][y + j];"),
        ("", "for (int j = i; j < n; j += 256) out[j] = 0; for (int j = y; j < 32; j += blockDim.y) v += tile[x][j];"),
        ("#define SCALE 0.5f", "for (unsigned j = 0; j < 4; ++j) { const int c = 8 * j + y; tile[x][c] *= SCALE; }"),
        ("void put(float* to, float v) {}", "put(out, tile[y][x]);"),
        ("void other() { float* p = tile; }", "__shared__ float sums[32]; sums[x] = 0;"),
        ("template <int P> void fill(int v, float (&t)[TILE][P]) { t[v][threadIdx.x] = 0; }", "fill(1, tile);"),
        ("template <int P> void fill(float t[][P]) { t[1][2] = 0; }", "fill(tile);"),
    ] {
        assert!(using(above, statement).is_ok(), "{statement}: {:?}", using(above, statement));
    }
}

#[test]
fn a_last_index_that_may_leave_its_row_withholds_the_edit() {
    for (statement, most) in [
        ("tile[y][i] = 0;", Some(255)),
        ("tile[y][x + 1] = 0;", Some(32)),
        ("tile[y][32] = 0;", Some(32)),
        ("for (int j = 0; j < 33; j += 8) v += tile[x][y + j];", Some(39)),
        ("for (int j = y; j < 32; j += 8) v += tile[x][j + 1];", Some(32)),
        ("{ int x = i; tile[0][x] = 0; }", None),
        ("int c = i; if (n) int c = 0; tile[0][c] = 0;", None),
        ("for (int ROWS = 0; ROWS < 64; ++ROWS) if (n) v = 0; else tile[0][ROWS] = 0;", Some(63)),
        ("int a[1] = {0}, ROWS = 40; tile[0][ROWS] = 0;", None),
        ("{ int a[1] = {0}, y{40}; tile[0][y] = 0; }", None),
        ("tile[y][x - 1] = 0;", None),
        ("tile[y][n] = 0;", None),
        ("tile[y][n % 32] = 0;", None),
        ("tile[y][x & 31 | 32] = 0;", None),
        ("tile[y][blockIdx.x] = 0;", None),
        ("int c = x; c += 32; tile[y][c] = 0;", None),
        ("int c = 0; while (n) { tile[y][c] = 0; c <<= 1; }", None),
        ("int c = 0; while (n) tile[y][c++] = 0;", None),
        ("char c = i; tile[y][c / 8] = 0;", None),
        ("for (int j = 0; j <= 32; ++j) v += tile[x][j];", None),
        ("for (int j = 0; j < 32; --j) v += tile[x][j];", None),
        ("for (int j = 0; j < 32 || n; ++j) v += tile[x][j];", None),
        ("for (int j = 0; j < 64 & 1; ++j) v += tile[x][j];", None),
        ("for (int j = 0; j < 32; ++j) { j += n; v += tile[x][j]; }", None),
        ("int c = 0; for (int j = 0; j < 64; ++c) v += tile[x][c];", None),
    ] {
        assert_withheld("", statement, &Hazard::Column(most));
    }
    assert_withheld("#ifndef C\n#define C 3\n#endif", "tile[y][C] = 0;", &Hazard::Column(None));
    let plain = source("", "__shared__ float tile[32][32];");
    assert!(matches!(padded(&plain, "k", Some([4, 64, 1])), Err(Refusal::Use(_, Hazard::Column(Some(63)), ..))));
    assert!(matches!(padded(&plain, "k", None), Err(Refusal::UnknownWorkgroup(_))));
}

#[test]
fn a_token_that_is_not_understood_withholds_the_edit() {
    for (above, statement, token) in [
        ("", "FROM_A_HEADER(out);", "FROM_A_HEADER"),
        ("", "FROM_A_HEADER;", "FROM_A_HEADER"),
        ("#define CLEAR ((float*)tile)[i] = 0", "CLEAR;", "CLEAR"),
        ("#define WIDE(p) ((float4*)&(p))[0]", "WIDE(tile[y][x]) = v;", "WIDE"),
        ("#define ROW y", "ROW += 32;", "ROW"),
        ("#define NOTHING", "y NOTHING += 32;", "NOTHING"),
        ("using Ref = float&;", "Ref r = tile[y][0];", "Ref"),
        ("typedef float& Ref; void wide(Ref r) {}", "wide(tile[y][0]);", "wide"),
        ("void wide(float& first) {} void wide(int n) {}", "wide(tile[y][x]);", "wide"),
        ("void min(int& a);", "min(y);", "min"),
        ("Sink sink() {}", "sink() << tile[y][x];", "sink"),
        ("", "float& first = tile[y][x];", "&"),
        ("", "float a, &first = tile[y][x];", "&"),
        ("", "auto&& first = tile[y][x];", "&&"),
        ("", "(float4&)tile[y][x] = v;", "&"),
        ("", "auto p = (float4*)&(tile[y][x]);", "&"),
        ("", "auto p = &(x ? tile[y][x] : v);", "&"),
        ("", "int* p = &y;", "&"),
        ("", "auto at = [=] { return tile[y][x]; };", "["),
        ("", "decltype(auto) r = tile[y][x];", "decltype"),
        ("", "v = tile[y][x].data;", "."),
        ("", "std::swap(y, i);", "std"),
        ("", "(n ? y : x) += 32;", ")"),
        ("", "++(y);", "++"),
        ("", "{ int (y)(40); tile[0][y] = 0; }", "int"),
        ("", "asm(\"\" : \"=v\"(y));", "asm"),
        ("", "\n#include \"more.inc\"\n", "#"),
        ("", "{ float tile[4][4]; }", "tile"),
    ] {
        assert_withheld(above, statement, &Hazard::Unknown(token.to_owned()));
    }
}

#[test]
fn any_use_but_of_an_element_withholds_the_edit() {
    use Hazard::*;
    const FILL: &str = "template <int P> void fill(float (&t)[TILE][P])";
    for (above, statement, expected) in [
        ("", "float* p = &tile[0][0];", Address),
        ("", "atomicAdd(&tile[y][x], 1);", Address),
        ("", "((float*)tile)[i] = 0;", Whole),
        ("", "reinterpret_cast<float4*>(tile)[i] = v;", Whole),
        ("", "float* p = tile[y];", Whole),
        ("", "n = sizeof(tile) / 4;", Whole),
        ("", "memset(tile, 0, 4096);", Passed),
        ("void fill(float (&t)[TILE][TILE]) {}", "fill(tile);", Passed),
        (&format!("{FILL} {{}}"), "fill<32>(tile);", Whole),
        (&format!("{FILL} {{}} template <> void fill<33>(float (&t)[32][33]) {{}}"), "fill(tile);", Passed),
        (&format!("{FILL} {{ t[0][0] = P; }}"), "fill(tile);", Passed),
        (&format!("{FILL} {{ fill(t); }}"), "fill(tile);", Passed),
        (&format!("{FILL} {{ float* p = &t[0][0]; }}"), "fill(tile);", Address),
        (&format!("{FILL} {{ t[0][threadIdx.x + 1] = 0; }}"), "fill(tile);", Column(Some(32))),
        (&format!("{FILL} {{ HIDDEN; }}"), "fill(tile);", Unknown("HIDDEN".into())),
        ("", "__shared__ float b[1024]; out = b;", OtherArray("b".into())),
        ("extern __shared__ char more[];", "", DynamicLds),
    ] {
        assert_withheld(above, statement, &expected);
    }
    assert!(matches!(using("", "*tile;"), Err(Refusal::Use(_, _, 0, line)) if Some(line) == Line::new(4)));
}

#[test]
fn an_array_that_is_in_doubt_is_left_alone() {
    let twice = "#if A\n__shared__ float tile[32][32];\n#else\n__shared__ float tile[8][32];\n#endif";
    let unbalanced = "__shared__ float tile[32][32];\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}";
    for (above, declaration, expected) in [
        ("__shared__ float tile[32][32];", "", "NoArray"),
        ("", "__shared__ float all[32][32]; auto tile = all;", "NoArray"),
        ("", unbalanced, "NoArray"),
        ("", twice, "SeveralArrays"),
        ("", "__shared__ float tile[32][32], out[32][8];", "SeveralArrays"),
        ("", "__shared__ float tile[32][32], b[1024];\nb[x * 32] =", "SeveralArrays"),
        ("template <int N>", "__shared__ float tile[32][32];", "Template"),
        ("", "__shared__ float tile[32 * 32];", "OneDimension"),
        ("", "extern __shared__ float tile[][32];", "UnknownSize"),
        ("", "__shared__ float tile[FROM_THE_COMMAND_LINE][32];", "UnknownSize"),
        ("", "__shared__ Pixel tile[32][32];", "UnknownSize"),
        ("#if A\n#define N 32\n#else\n#define N 64\n#endif", "__shared__ float tile[N][N];", "UnknownSize"),
        ("#define N (N + N)", "__shared__ float tile[N][N];", "UnknownSize"),
        ("", "__shared__ float tile[32][16];", "OtherRow"),
        ("", "__shared__ double tile[32][16];", "PartOfElement"),
    ] {
        let refusal = format!("{:?}", declaring(above, declaration).unwrap_err());
        assert!(refusal.starts_with(expected), "{declaration}: {refusal}");
    }
}

/// The oracle is the expression's value in each work-item.
#[test]
fn an_index_is_accepted_only_if_every_work_item_stays_in_its_row() {
    fn random(rng: &mut fastrand::Rng, depth: u32) -> (String, Vec<i32>) {
        let constant = rng.i32(1..34);
        let leaf = |text: String, value: &dyn Fn(i32) -> i32| (text, (0..256).map(value).collect());
        match rng.u32(..3 + 3 * depth) {
            0 => leaf("x".into(), &|id| id % 32),
            1 => leaf("y".into(), &|id| id / 32),
            2 => leaf(constant.to_string(), &|_| constant),
            _ => {
                let ((left, a), (right, b)) = (random(rng, depth - 1), random(rng, depth - 1));
                let operator = ["+", "-", "*", "/", "%", "&", "<<", ">>"][rng.usize(..8)];
                let apply = |(a, b): (i32, i32)| match operator {
                    "+" => a.wrapping_add(b),
                    "-" => a.wrapping_sub(b),
                    "*" => a.wrapping_mul(b),
                    "/" => a.checked_div(b).unwrap_or(-1),
                    "%" => a.checked_rem(b).unwrap_or(-1),
                    "&" => a & b,
                    "<<" => a.wrapping_shl(b as u32),
                    _ => a.wrapping_shr(b as u32),
                };
                (format!("({left} {operator} {right})"), a.into_iter().zip(b).map(apply).collect())
            }
        }
    }
    let mut rng = fastrand::Rng::with_seed(20);
    let mut accepted = 0;
    for _ in 0..600 {
        let (index, values) = random(&mut rng, 3);
        if using("", &format!("tile[0][{index}] = 0;")).is_ok() {
            assert!(values.iter().all(|value| (0..32).contains(value)), "{index}");
            accepted += 1;
        }
    }
    assert!(accepted > 100, "{accepted}");
}

#[test]
fn any_text_is_refused_or_padded_without_a_panic() {
    let words: Vec<&str> =
        "tile tile [ ] [0] [y] ( ) { } ? : , ; = & . fill for int ++ sizeof ' \" R\"( /* \\ \n #define é"
            .split(' ')
            .collect();
    let mut rng = fastrand::Rng::with_seed(16);
    let mut outcomes = [0, 0];
    for _ in 0..2000 {
        let mut random = || (0..rng.usize(..6)).map(|_| words[rng.usize(..words.len())]).collect::<Vec<_>>().join(" ");
        outcomes[usize::from(using(&random(), &random()).is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}
