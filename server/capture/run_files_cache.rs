//! Lists each run's folder at most once, and lets its captures share their code objects.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;

use super::object_cache::ObjectCache;
use super::run_files::RunFiles;

#[derive(Default)]
pub struct RunFilesCache {
    listings: DashMap<PathBuf, Arc<OnceLock<Arc<RunFiles>>>>,
    objects: Arc<ObjectCache>,
}

impl RunFilesCache {
    pub fn around(&self, capture: &Path) -> Arc<RunFiles> {
        let folder = RunFiles::folder_of(capture);
        // The map is not locked during the listing, which other folders need not wait for.
        let cell = self.listings.entry(folder.to_owned()).or_default().clone();
        cell.get_or_init(|| Arc::new(RunFiles::list(folder, Arc::downgrade(&self.objects)))).clone()
    }
}
