//! Code objects, and the bundles in programs and libraries.

use std::collections::BTreeSet;
use std::io::{Cursor, Write};
use std::path::Path;

use fastrand::Rng;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};
use wavelens::capture::build::binary::container::code_objects;
use wavelens::gpu::Target;
use wavelens::trace::{Job, Problem};

use crate::support::editor::{Editor, Project};
use crate::support::{Ran, command, copy, fixture, run, write};

const NO_OBJDUMP: &str = "/nowhere/llvm-objdump";

fn report(path: &Path, objdump: &str, more: &[&str]) -> Ran {
    run(command().env("WAVELENS_OBJDUMP", objdump).arg("report").arg(path).args(more))
}

/// Each kernel's name without its parameters, and one of its figures.
fn figures(ran: &Ran, key: &str) -> Value {
    let report = ran.json();
    let kernels = report["builds"][0]["kernels"].as_array().unwrap_or_else(|| panic!("{ran:?}")).iter();
    kernels.map(|kernel| (kernel["kernel"].as_str().unwrap().split('(').next().unwrap(), kernel[key].clone())).collect()
}

#[test]
fn without_a_disassembler_a_library_still_gives_registers_and_occupancy() {
    let library = fixture("compiled/libkernels.so");
    let ran = report(&library, NO_OBJDUMP, &["--json", "--target", "gfx942"]);
    // One bundle is plain and the other compressed. The sizes are those of the sources' arrays. Dynamic LDS is unknown.
    let lds = json!({ "transpose_naive": null, "transpose_tiled": 32 * 32 * 4, "scale": null, "reverse": 64 * 32 * 4 });
    assert_eq!(figures(&ran, "lds_bytes"), lds);
    let assembly = report(&fixture("compiled/transpose.s"), NO_OBJDUMP, &["--json"]);
    for key in ["vgprs", "sgprs", "spills", "waves_per_simd"] {
        assert!(figures(&ran, key)["transpose_tiled"].is_number(), "{key}");
        assert_eq!(figures(&ran, key)["transpose_tiled"], figures(&assembly, key)["transpose_tiled"], "{key}");
    }
    assert_eq!(ran.stderr.matches("only registers, spills and occupancy").count(), 1, "{ran:?}");
    assert_eq!(report(&library, NO_OBJDUMP, &["--deny", "bank-conflict"]).status, 3);

    let diff = run(command().env("WAVELENS_OBJDUMP", NO_OBJDUMP).arg("diff").args([&library, &library]));
    assert!(diff.stdout.contains("were not read") && !diff.stdout.contains("instructions differ"), "{diff:?}");

    let missing = run(command().env("PATH", "").env_remove("WAVELENS_OBJDUMP").arg("report").arg(&library));
    assert!(Path::new("/opt/rocm").exists() || missing.stderr.contains("Install ROCm or a recent LLVM"), "{missing:?}");
}

#[test]
fn one_gpu_and_some_kernels_can_be_chosen() {
    let library = fixture("compiled/libkernels.so");
    let first = report(&library, NO_OBJDUMP, &["--json"]);
    assert_eq!(first.json()["builds"][0]["target"], "gfx1201");
    assert!(first.stderr.contains("code for gfx1201, gfx942, and that for gfx1201 is shown"), "{first:?}");
    let absent = report(&library, NO_OBJDUMP, &["--target", "gfx950"]);
    assert!(absent.status == 2 && absent.stderr.contains("no code for gfx950, only for gfx1201, gfx942"), "{absent:?}");

    let one = report(&library, NO_OBJDUMP, &["--json", "--kernel", "reverse(float"]);
    assert_eq!(figures(&one, "lds_bytes"), json!({ "reverse": 8192 }));
    let none = report(&library, NO_OBJDUMP, &["--kernel", "gemm"]);
    assert!(none.status == 2 && none.stderr.contains("transpose_tiled"), "{none:?}");
}

#[test]
fn a_binary_without_instructions_is_named_for_what_it_is() {
    let project = Project::empty();
    let library = std::fs::read(fixture("compiled/libkernels.so")).unwrap();
    let rename = |to: &[u8]| {
        let at = library.windows(18).rposition(|name| name == b".hipFatBinSegment\0").unwrap();
        let mut renamed = library.clone();
        renamed[at..at + to.len()].copy_from_slice(to);
        let fat = renamed.windows(12).rposition(|name| name == b".hip_fatbin\0").unwrap();
        renamed[fat + 1] = b'_';
        renamed
    };
    let cases: [(Vec<u8>, &str); 7] = [
        (std::fs::read(fixture("compiled/relocatable.o")).unwrap(), "LLVM bitcode, as with -fgpu-rdc"),
        (plain(&[("gfx942", b"BC\xc0\xde....".to_vec())], 1), "LLVM bitcode"),
        (rename(b".rocm_kpack_ref\0"), "split ROCm library"),
        (rename(b".other\0"), "no code for an AMD GPU"),
        (library[..library.len() / 2].to_vec(), "cut short. If it is still being built"),
        ([&b"CCOB\x09\0\x01\0"[..], &[0; 64]].concat(), "unknown version 9"),
        ([&b"CCOB\x03\0\x01\0"[..], &40u64.to_le_bytes(), &[0xff; 64]].concat(), "more than the limit"),
    ];
    for (content, cause) in cases {
        write(&project.path("library.so"), content);
        let ran = report(&project.path("library.so"), NO_OBJDUMP, &[]);
        assert!(
            ran.status == 2 && ran.stderr.contains(cause) && !ran.stderr.contains("rerun rocprofv3"),
            "{cause}: {ran:?}"
        );
    }
}

#[test]
fn a_search_finds_code_objects_and_passes_over_host_binaries_until_they_are_named() {
    let project = Project::empty();
    copy(&fixture("compiled"), &project.root);
    for name in ["transpose.s", "padded.s"] {
        std::fs::remove_file(project.path(name)).unwrap();
    }
    project.put_sources("transpose", "");
    let options = json!({ "objdump": NO_OBJDUMP, "target": "gfx942" });
    let mut editor = Editor::with(&project.root, json!({ "initializationOptions": options }));
    editor.until(|editor| editor.status["detail"].to_string().contains("reverse"));
    assert!(!editor.status["detail"].to_string().contains("transpose"), "{}", editor.status);
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": { "builds": ["libkernels.so"] } }));
    editor.until(|editor| editor.status["detail"].to_string().contains("transpose_tiled"));
}

#[test]
#[ignore = "needs llvm-objdump-22"]
fn a_library_shows_what_the_assembly_of_its_kernels_does() {
    let options = ["--json", "--target", "gfx942", "--workgroup", "32,8", "--kernel", "transpose"];
    let library = report(&fixture("compiled/libkernels.so"), "llvm-objdump-22", &options);
    let assembly = report(&fixture("compiled/transpose.s"), NO_OBJDUMP, &options);
    assert_eq!(figures(&library, "peak_live"), figures(&assembly, "peak_live"));
    assert!(figures(&library, "peak_live")["transpose_tiled"]["line"].is_number());
    for target in ["gfx942", "gfx1201"] {
        let gate = |kernel| {
            let options = ["--target", target, "--kernel", kernel, "--deny", "bank-conflict"];
            report(&fixture("compiled/libkernels.so"), "llvm-objdump-22", &options)
        };
        let conflict = gate("reverse");
        assert!(conflict.status == 1 && conflict.stderr.contains("scale.hip:9"), "{conflict:?}");
        assert_eq!(gate("scale").status, 0);
    }
}

#[test]
#[ignore = "needs clang-22, lld-22 and llvm-objdump-22"]
fn an_editor_gets_a_large_objects_kernels_when_their_file_is_opened() {
    let project = Project::empty();
    let kernel = |name: String| format!("__attribute__((global)) void {name}(float* data) {{ *data += 1; }}\n");
    write(
        &project.path("many.hip"),
        (0..40).map(|n| kernel(format!("a{n:02}"))).collect::<String>() + "#include \"last.h\"\n",
    );
    write(&project.path("last.h"), kernel("zzzz".into()));
    let flags = "-O3 -g -nogpulib -nogpuinc --offload-arch=gfx942 --offload-device-only --no-gpu-bundle-output";
    let mut clang = std::process::Command::new("clang-22");
    clang.current_dir(&project.root).args(flags.split(' ')).args(["many.hip", "-o", "many.co"]);
    assert!(clang.status().unwrap().success());

    let mut editor = Editor::start(&project.root);
    editor.until(|editor| editor.status["text"].as_str().unwrap().ends_with("+15 kernels"));
    assert!(editor.lenses("last.h").is_empty());
    editor.open("last.h");
    editor.until(|editor| editor.lenses("last.h").get(&1).is_some_and(|lens| lens.contains("zzzz")));
    editor.open("many.hip");
    editor.until(|editor| editor.lenses("many.hip").len() == 40);
}

/// A bundle as clang's documentation lays it out.
fn plain(entries: &[(&str, Vec<u8>)], alignment: usize) -> Vec<u8> {
    let named = entries.iter().map(|(target, object)| (format!("hipv4-amdgcn-amd-amdhsa--{target}"), &object[..]));
    let all: Vec<(String, &[u8])> =
        [("host-x86_64-unknown-linux-gnu-".into(), &[][..])].into_iter().chain(named).collect();
    let mut index = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &(all.len() as u64).to_le_bytes()].concat();
    let mut bundle = vec![0; index.len() + all.iter().map(|(name, _)| 24 + name.len()).sum::<usize>()];
    for (name, object) in all {
        bundle.resize(bundle.len().next_multiple_of(alignment), 0);
        index.extend(
            [bundle.len(), object.len(), name.len()].map(|number| (number as u64).to_le_bytes()).as_flattened(),
        );
        index.extend(name.bytes());
        bundle.extend(object);
    }
    bundle[..index.len()].copy_from_slice(&index);
    bundle
}

fn compressed(bundle: &[u8], version: u8, is_zstd: bool) -> Vec<u8> {
    let packed = if is_zstd {
        compress_to_vec(bundle, CompressionLevel::Uncompressed)
    } else {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bundle).unwrap();
        encoder.finish().unwrap()
    };
    let width = if version == 3 { 8 } else { 4 };
    let mut header = [&b"CCOB"[..], &[version, 0, is_zstd.into(), 0]].concat();
    for size in [16 + 2 * width + packed.len(), bundle.len()].into_iter().skip(usize::from(version == 1)) {
        header.extend(&(size as u64).to_le_bytes()[..width]);
    }
    [header, vec![0x55; 8], packed].concat()
}

fn archive(members: &[Vec<u8>]) -> Vec<u8> {
    let mut archive = b"!<arch>\n".to_vec();
    for member in members {
        archive.extend(format!("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", "k.o/", 0, 0, 0, 644, member.len()).bytes());
        archive.extend(member);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    }
    archive
}

fn unpack(file: &[u8], target: &str) -> Result<(BTreeSet<String>, Vec<Vec<u8>>), Problem> {
    let mut objects = Vec::new();
    let mut keep = |bytes: &[u8]| {
        objects.push(bytes.to_vec());
        Ok(())
    };
    let targets =
        code_objects(Path::new("k"), Cursor::new(file), Target::parse(target).as_ref(), &Job::default(), &mut keep)?;
    Ok((targets.iter().map(ToString::to_string).collect(), objects))
}

#[test]
fn any_mix_of_bundles_gives_back_the_objects_of_one_gpu() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (mut parts, mut expected, mut targets) = (Vec::new(), Vec::new(), BTreeSet::new());
        for _ in 0..rng.usize(1..5) {
            let mut entries = Vec::new();
            for target in ["gfx90a:xnack-", "gfx942", "gfx1201"] {
                if rng.bool() || (target == "gfx1201" && entries.is_empty()) {
                    // Content that looks like a bundle must not be taken for one.
                    let mut object = b"CCOB__CLANG_OFFLOAD_BUNDLE__".to_vec();
                    object.extend((0..rng.usize(..300)).map(|_| rng.u8(..3)));
                    expected.extend((target == "gfx942").then(|| object.clone()));
                    targets.insert(target.split(':').next().unwrap().to_owned());
                    entries.push((target, object));
                }
            }
            let bundle = plain(&entries, *rng.choice(&[1, 8, 4096]).unwrap());
            parts.push(if rng.bool() { bundle } else { compressed(&bundle, rng.u8(1..=3), rng.bool()) });
        }
        let padded = |part: &Vec<u8>| [&part[..], &vec![0; seed as usize % 3 * 2048]].concat();
        let file = if rng.bool() { archive(&parts) } else { parts.iter().flat_map(padded).collect() };
        assert_eq!(unpack(&file, "gfx942"), Ok((targets, expected.clone())), "seed {seed}");

        // A file that is cut gives no object that it did not hold.
        if let Ok((_, objects)) = unpack(&file[..rng.usize(..file.len())], "gfx942") {
            assert!(expected.starts_with(&objects), "seed {seed}");
        }
    }
}
