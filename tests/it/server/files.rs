//! After any file operations, a server that watched them shows what a fresh one does. Only the comparison with a
//! remembered baseline may differ.
#![cfg(unix)]

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::{LDS_READ, MAIN};
use crate::support::editor::{Editor, Project, uri};
use crate::support::{capture_in, copy, edit_json, files_in, fixture, write};
use serde_json::{Value, json};
use wavelens::trace::Job;
use wavelens::workspace::settings::Settings;
use wavelens::workspace::state::{SearchRoots, State};
use wavelens::workspace::{Snapshot, batch};

/// Makes a capture that of a rerun of the same code, in which everything took `factor` times as long.
fn slow_down(capture: &Path, factor: i64) {
    let scale = |row: &mut Value, columns: &[usize]| {
        for &column in columns {
            row[column] = json!(row[column].as_i64().unwrap() * factor);
        }
    };
    let scale_all = |rows: &mut Value, columns: &[usize]| {
        rows.as_array_mut().unwrap().iter_mut().for_each(|row| scale(row, columns));
    };
    edit_json(&capture.join("code.json"), |code| scale_all(&mut code["code"], &[7, 8, 9]));
    edit_json(&capture.join("occupancy.json"), |occupancy| scale_all(&mut occupancy["0"], &[0]));
    edit_json(&capture.join("filenames.json"), |index| {
        let mut level = vec![&mut index["wave_filenames"]];
        for _ in ["engine", "simd", "slot", "wave"] {
            level = level.into_iter().flat_map(|map| map.as_object_mut().unwrap().values_mut()).collect();
        }
        level.into_iter().for_each(|listed| scale(listed, &[1, 2]));
    });
    for wave in files_in(capture).into_iter().filter(|path| path.to_string_lossy().contains("_wv")) {
        edit_json(&wave, |wave| scale_all(&mut wave["wave"]["instructions"], &[0, 2, 3]));
    }
}

fn until_lens(editor: &mut Editor, part: &str) {
    editor.until(|editor| editor.lenses(MAIN).get(&22).is_some_and(|title| title.contains(part)));
}

/// The least and the greatest cost of a wave, which only the wave files tell.
fn wave_range(editor: &mut Editor) -> Option<String> {
    Some(editor.lenses(MAIN).get(&22)?.split_once("waves (")?.1.split_once(')')?.0.to_owned())
}

#[test]
fn a_rerun_that_is_copied_with_its_instructions_first_gets_its_own_waves() {
    let project = Project::new("transpose", &["timing"]);
    let rerun = Project::new("transpose", &["timing"]);
    let from = capture_in(&rerun.path("out/timing"), 2);
    let to = capture_in(&project.path("out/timing"), 2);
    slow_down(&from, 3);
    let mut fresh = Editor::start(&rerun.root);
    fresh.until_captures(2);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(2);
    assert_ne!(wave_range(&mut editor), wave_range(&mut fresh));

    let files = files_in(&from);
    let (first, rest) = files.split_at(2);
    for path in first {
        copy(path, &to.join(path.file_name().unwrap()));
    }
    // Three times 66,072 cycles, in 16 waves.
    until_lens(&mut editor, "12,389 cyc/wave");
    for path in rest {
        copy(path, &to.join(path.file_name().unwrap()));
    }
    editor.until(|editor| wave_range(editor) == wave_range(&mut fresh));
}

#[test]
fn of_many_files_with_one_name_the_one_with_the_traced_text_is_matched() {
    let project = Project::empty();
    for version in 0..40 {
        copy(&fixture("transpose-padded").join(MAIN), &project.path(&format!("v{version:02}/{MAIN}")));
    }
    project.put_sources("transpose", "work");
    project.put_run("transpose", "timing", "out/timing", 0);
    let mut editor = Editor::start(&project.root);
    editor.until_hint("work/transpose.hip", 39, LDS_READ);
    assert!(editor.hints("v00/transpose.hip").is_empty());
}

#[test]
fn a_link_whose_target_appears_later_is_followed() {
    let project = Project::new("transpose", &[]);
    symlink(project.path("../scratch/traces"), project.path("traces")).unwrap();
    // A folder that has only just changed is listed again anyway.
    File::open(&project.root).unwrap().set_modified(UNIX_EPOCH).unwrap();
    let mut editor = Editor::start(&project.root);
    editor.until_captures(0);
    project.put_run("transpose", "timing", "../scratch/traces/run", 0);
    editor.until_hint(MAIN, 39, LDS_READ);
}

#[test]
fn a_workspace_link_that_is_retargeted_shows_its_new_target_in_the_open_file() {
    let first = Project::new("transpose", &[]);
    let second = Project::new("transpose", &["timing"]);
    let link = first.root.with_file_name("link");
    symlink(&first.root, &link).unwrap();
    let mut editor = Editor::start(&link);
    editor.open(MAIN);
    editor.replace(MAIN, (1, 0), (1, 0), "// unsaved\n");
    editor.until_captures(0);
    relink(&link, &second.root);
    editor.until_hint(MAIN, 40, LDS_READ);
    assert_eq!(editor.request("wavelens/hotLines", json!({}))["items"][0]["location"]["uri"], uri(&link.join(MAIN)));
}

fn relink(link: &Path, target: &Path) {
    fs::remove_file(link).ok();
    symlink(target, link).unwrap();
}

/// The state that the server drives, here stepped by hand so that it can look between any two writes.
struct Watcher(State);

impl Watcher {
    fn new(root: &Path) -> Self {
        let search = SearchRoots { roots: vec![root.to_owned()], ..SearchRoots::default() };
        Self(State::new(search, Settings::default(), Arc::default()))
    }

    fn look(&mut self, everywhere: bool) -> Snapshot {
        self.0.scan(everywhere);
        batch::complete(&mut self.0, &Job::default(), &|_| {})
    }
}

/// What is shown of each kernel, and from which files.
fn figures(snapshot: &Snapshot) -> Vec<String> {
    let mut lines = Vec::new();
    for profile in &snapshot.kernels {
        let capture = &profile.costs;
        let timing = capture.timing();
        let tally = timing.tally(&capture.kernel().rows);
        lines.push(format!("{} from {} on {:?}", capture.kernel().name, capture.summary.id(), capture.summary.target));
        lines.push(format!("{tally:?} in waves of {:?}", timing.waves().map(|wave| wave.cost).collect::<Vec<_>>()));
        lines.push(format!("{:?}", capture.resources()));
        lines.push(format!("{:?}", profile.scopes.as_ref().map(|capture| (capture.summary.id(), capture.scopes()))));
        for (name, source) in &capture.sources.files {
            let saved = source.local.as_ref().and_then(|local| snapshot.files.saved.get(local));
            lines.push(format!(
                "{name} at {:?}, {:?}, {:?}",
                source.local,
                source.status,
                saved.map(|text| text.digest())
            ));
        }
    }
    lines.extend(snapshot.problems.iter().map(ToString::to_string));
    lines
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    files_in(folder).into_iter().flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// Random work on a project, with a watcher that looks at random moments.
struct Day {
    rng: fastrand::Rng,
    project: Project,
    watcher: Watcher,
    /// Dates each run. All are in the past, as a copy that keeps times leaves them.
    minute: u64,
}

impl Day {
    fn pick(&mut self, choices: &[&str]) -> PathBuf {
        self.project.path(self.rng.choice(choices).unwrap())
    }

    fn run_folder(&mut self) -> PathBuf {
        self.pick(&["out/a", "out/b", "../scratch/one/c", "../scratch/two/d"])
    }

    /// A run of one kernel, without the tables that repeat it.
    fn stage_run(&mut self) -> PathBuf {
        let staged = self.project.path("../staged");
        fs::remove_dir_all(&staged).ok();
        let run = self.rng.choice(["timing", "timing", "markers"]).unwrap();
        let source = fixture("transpose/traces").join(run);
        let capture = staged.join("ui_output_agent_1_dispatch_2");
        copy(&capture_in(&source, 2), &capture);
        let object = files_in(&source.join("node7")).into_iter().find(|path| path.extension().unwrap() == "out");
        copy(&object.unwrap(), &staged.join("node7/7_gfx942_code_object_id_2.out"));
        if run == "timing" {
            slow_down(&capture, self.rng.i64(1..5));
        }
        staged
    }

    fn copy_run(&mut self) -> String {
        let staged = self.stage_run();
        let to = self.run_folder();
        let mut files = files_below(&staged);
        let order = self.rng.choice(["rsync", "rocprofv3", "random"]).unwrap();
        match order {
            "rocprofv3" => files.sort_by_key(|path| (path.ends_with("filenames.json"), path.ends_with("code.json"))),
            "random" => self.rng.shuffle(&mut files),
            _ => {}
        }
        self.minute += 1;
        for path in files {
            let target = to.join(path.strip_prefix(&staged).unwrap());
            copy(&path, &target);
            let time = UNIX_EPOCH + Duration::from_secs(60 * self.minute);
            File::options().write(true).open(target).unwrap().set_modified(time).unwrap();
            if self.rng.u8(..if path.ends_with("filenames.json") { 2 } else { 12 }) == 0 {
                self.watcher.look(self.rng.bool());
            }
        }
        format!("copy a run to {} in {order} order", to.display())
    }

    /// Gives what it did.
    fn step(&mut self) -> String {
        let run = self.run_folder();
        let sources = self.pick(&["src", "transpose", "../scratch/one/src"]);
        match self.rng.u8(..11) {
            0..4 => self.copy_run(),
            4 => format!("delete {}: {:?}", run.display(), fs::remove_dir_all(&run)),
            5 => {
                let to = self.run_folder();
                format!("rename {} to {}: {:?}", run.display(), to.display(), fs::rename(&run, &to))
            }
            6 => format!("delete the code object in {}: {:?}", run.display(), fs::remove_dir_all(run.join("node7"))),
            7 => {
                let version = self.rng.choice(["transpose", "transpose-padded"]).unwrap();
                self.project.put_sources(version, sources.to_str().unwrap());
                format!("put {version} in {}", sources.display())
            }
            8 => format!("delete {}: {:?}", sources.display(), fs::remove_dir_all(&sources)),
            9 => {
                let target = self.pick(&["../scratch/one", "../scratch/two", "../nowhere"]);
                relink(&self.project.path("traces"), &target);
                format!("link to {}", target.display())
            }
            _ => {
                write(&self.project.path(&format!("build/{}.o", self.rng.u8(..))), "");
                "build".to_owned()
            }
        }
    }
}

/// Set `WAVELENS_SEEDS` to try more.
#[test]
fn after_random_file_operations_a_watcher_shows_what_a_fresh_one_does() {
    let seeds = std::env::var("WAVELENS_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    let mut with_kernels = 0;
    for seed in 0..seeds {
        let project = Project::empty();
        project.put_sources("transpose", "src");
        symlink(project.path("../scratch/one"), project.path("traces")).unwrap();
        let mut day =
            Day { rng: fastrand::Rng::with_seed(seed), watcher: Watcher::new(&project.root), project, minute: 0 };
        let mut done = Vec::new();
        for _ in 0..12 {
            done.push(day.step());
            let fresh = Watcher::new(&day.project.root).look(true);
            with_kernels += u64::from(!fresh.kernels.is_empty());
            let (watched, fresh) = (figures(&day.watcher.look(true)), figures(&fresh));
            let first_difference = watched.iter().zip(&fresh).find(|(a, b)| a != b);
            assert!(watched == fresh, "seed {seed}: {first_difference:#?} after {done:#?}");
        }
    }
    assert!(with_kernels > 6 * seeds, "most steps must have something to compare");
}
