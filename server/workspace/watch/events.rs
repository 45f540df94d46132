//! File events. They only ever mean "look again": they can be lost, late, or never sent at all, so
//! polling runs regardless.

use std::path::{Path, PathBuf};

use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind, RemoveKind};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use rustc_hash::FxHashMap;

use crate::capture::{build, discover};
use crate::trace::Problem;

/// The system's table of watches is shared with the editor and everything else the user runs.
const MOST_WATCHES: usize = 256;

pub struct Events {
    watcher: Result<RecommendedWatcher, notify::Error>,
    /// Each with its identity, since a watch dies with a folder that is replaced.
    watched: FxHashMap<PathBuf, Option<u64>>,
    pub problem: Option<Problem>,
}

impl Events {
    /// `changed` gets a folder in which something of interest happened.
    pub fn new(changed: impl Fn(PathBuf) + Send + 'static) -> Self {
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let Ok(event) = event else { return };
            // Our own reading raises events too.
            if matches!(event.kind, EventKind::Access(kind) if kind != AccessKind::Close(AccessMode::Write)) {
                return;
            }
            // A build writes files all the time, and polling finds a new source file soon enough.
            let is_of_a_file = matches!(
                event.kind,
                EventKind::Access(_)
                    | EventKind::Modify(ModifyKind::Data(_))
                    | EventKind::Create(CreateKind::File)
                    | EventKind::Remove(RemoveKind::File)
            );
            let may_be_trace = |path: &Path| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                discover::may_be_trace_file(&name) || build::is_named_like_one(&name)
            };
            let paths = event.paths.iter().filter(|path| !is_of_a_file || may_be_trace(path));
            for folder in paths.filter_map(|path| path.parent()) {
                changed(folder.to_owned());
            }
        });
        Self { watcher, watched: FxHashMap::default(), problem: None }
    }

    /// Watches the first of `folders` and no others. True when one is new, and may have changed unseen.
    pub fn watch(&mut self, folders: &[PathBuf]) -> bool {
        let folders = &folders[..folders.len().min(MOST_WATCHES)];
        let watcher = match &mut self.watcher {
            Ok(watcher) => watcher,
            Err(error) => {
                self.problem = folders.last().map(|folder| refused(folder, error));
                return false;
            }
        };
        self.watched.retain(|folder, known| {
            let stays = folders.contains(folder) && *known == identity(folder);
            if !stays {
                watcher.unwatch(folder).ok();
            }
            stays
        });
        let before = self.watched.len();
        self.problem = None;
        for folder in folders {
            if self.watched.contains_key(folder) || !folder.is_dir() {
                continue;
            }
            match watcher.watch(folder, RecursiveMode::NonRecursive) {
                Ok(()) => _ = self.watched.insert(folder.clone(), identity(folder)),
                Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                    self.problem = Some(refused(folder, &error));
                    break;
                }
                Err(_) => {}
            }
        }
        self.watched.len() > before
    }
}

fn refused(folder: &Path, error: &notify::Error) -> Problem {
    let remedy =
        "New captures are found by polling, a little later. Raise the fs.inotify limits, or set fileEvents to false.";
    let cause = match &error.kind {
        notify::ErrorKind::MaxFilesWatch => "its table of watches is full".to_owned(),
        _ => error.to_string(),
    };
    Problem::new(folder, format!("The system refused to watch this folder: {cause}. {remedy}"))
}

fn identity(folder: &Path) -> Option<u64> {
    let metadata = folder.metadata().ok()?;
    let created = metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let created = created.map_or(0, |time| time.as_nanos() as u64);
    #[cfg(unix)]
    let created = created ^ std::os::unix::fs::MetadataExt::ino(&metadata);
    Some(created)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_of_watches_is_a_problem_that_names_the_folder() {
        let watcher = Err(notify::Error::new(notify::ErrorKind::MaxFilesWatch));
        let mut events = Events { watcher, watched: FxHashMap::default(), problem: None };
        assert!(!events.watch(&["/traces".into()]));
        let problem = events.problem.unwrap().to_string();
        assert!(problem.starts_with("/traces"), "{problem}");
        assert!(problem.contains("polling"), "{problem}");
        assert!(problem.contains("fs.inotify"), "{problem}");
    }
}
