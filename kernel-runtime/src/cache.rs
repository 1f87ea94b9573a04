//! Keeps what drivers compile on disk, for later processes.
//!
//! An entry is one file that holds its whole key and a checksum, so a collision or damage is only a
//! miss. It is written to a temporary file that is then renamed, so no process sees half of one.
//! Every error is ignored, because a cache that does not work costs only time.
//!
//! An entry is code that a driver will run, so the cache is its owner's alone.

use std::fs::{self, DirBuilder, DirEntry, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use crate::setting;

/// The most bytes that the folder holds after pruning.
const LIMIT: u64 = 256 << 20;
/// Only files that end like this are ever removed.
const EXTENSION: &str = "lanefold";

/// The cache of one driver.
pub(crate) struct DiskCache {
    folder: Option<PathBuf>,
    /// The device, the driver and their versions.
    driver: String,
    limit: u64,
    /// How many more bytes may be stored before the folder is pruned.
    allowance: u64,
}

impl DiskCache {
    /// The cache that the environment names.
    pub fn new(driver: String) -> Self {
        Self::at(folder(), driver, LIMIT)
    }

    /// A cache that keeps nothing.
    pub fn off() -> Self {
        Self::at(None, String::new(), LIMIT)
    }

    fn at(folder: Option<PathBuf>, driver: String, limit: u64) -> Self {
        Self {
            folder,
            driver,
            limit,
            allowance: 0,
        }
    }

    /// Whether storing is of any use.
    pub fn is_on(&self) -> bool {
        self.folder.is_some()
    }

    /// The key for a module built with these options.
    pub fn key(&self, module: &[u8], options: &str) -> Vec<u8> {
        let version = env!("CARGO_PKG_VERSION");
        let head = format!("{version}\0{}\0{options}\0{}\0", self.driver, module.len());
        [head.as_bytes(), module].concat()
    }

    /// What was stored under `key`, if it is intact.
    pub fn load(&self, key: &[u8]) -> Option<Vec<u8>> {
        let path = self.path(key)?;
        let file = read_own(&path).ok()?;
        let (sum, body) = file.split_first_chunk()?;
        let value = body.strip_prefix(key)?;
        if u64::from_le_bytes(*sum) != hash(body) || value.is_empty() {
            return None;
        }
        // Pruning removes the least recently used entries, and judges that by this time.
        // Windows sets it only through a handle that can write.
        let writable = File::options().write(true).open(&path);
        let _ = writable.and_then(|file| file.set_modified(SystemTime::now()));
        Some(value.to_vec())
    }

    /// Stores `value` under `key`.
    pub fn store(&mut self, key: &[u8], value: &[u8]) {
        if let Some(path) = self.path(key)
            && let Err(error) = self.write(&path, &[key, value].concat())
        {
            log::debug!("cannot write {}: {error}", path.display());
        }
    }

    fn path(&self, key: &[u8]) -> Option<PathBuf> {
        let name = format!("{:016x}.{EXTENSION}", hash(key));
        Some(self.folder.as_ref()?.join(name))
    }

    fn write(&mut self, path: &Path, body: &[u8]) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        builder.mode(0o700);
        builder.recursive(true).create(folder)?;
        // With this suffix, pruning also removes a temporary file that a killed process left
        // behind.
        let mut file = NamedTempFile::with_suffix_in(format!(".{EXTENSION}"), folder)?;
        file.write_all(&[&hash(body).to_le_bytes(), body].concat())?;
        file.persist(path)?;
        self.allowance = self.allowance.saturating_sub(body.len() as u64);
        if self.allowance == 0 {
            self.allowance = self.limit / 16;
            prune(folder, self.limit - self.allowance)?;
        }
        Ok(())
    }
}

/// The contents of a file, unless another user could have written them. The folder may be one that
/// others can write to, since lanefold leaves the permissions of one that exists as they are.
fn read_own(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    #[cfg(unix)]
    {
        let facts = file.metadata()?;
        // SAFETY: it only reads the process's id.
        if facts.uid() != unsafe { libc::geteuid() } || facts.mode() & 0o022 != 0 {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A hash that is the same in every process.
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// The cache's folder, or `None` if the cache is off or the user has no home.
fn folder() -> Option<PathBuf> {
    if let Some(chosen) = setting("LANEFOLD_CACHE") {
        return (chosen != "off").then(|| chosen.into());
    }
    Some(dirs::cache_dir()?.join("lanefold"))
}

/// Keeps the entries used last, up to `limit` bytes.
fn prune(folder: &Path, limit: u64) -> io::Result<()> {
    let describe = |entry: DirEntry| {
        let (path, facts) = (entry.path(), entry.metadata().ok()?);
        (path.extension()? == EXTENSION).then_some((facts.modified().ok()?, facts.len(), path))
    };
    let mut entries: Vec<_> = (fs::read_dir(folder)?.flatten().filter_map(describe)).collect();
    entries.sort_unstable();
    let mut total = 0;
    for (_, bytes, path) in entries.iter().rev() {
        total += bytes;
        if total > limit {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(folder: &Path, driver: &str) -> DiskCache {
        DiskCache::at(Some(folder.to_owned()), driver.to_owned(), 16_000)
    }

    #[test]
    fn an_entry_is_found_only_by_its_module_options_and_driver() {
        let folder = tempfile::tempdir().unwrap();
        let (mut old, new) = (cache(folder.path(), "1.0"), cache(folder.path(), "1.1"));
        old.store(&old.key(b"module", "-O"), b"binary");
        assert_eq!(new.load(&old.key(b"module", "-O")).unwrap(), b"binary");
        assert_eq!(new.load(&new.key(b"module", "-O")), None);
        assert_eq!(old.load(&old.key(b"module", "")), None);
        assert_eq!(old.load(&old.key(b"modulo", "-O")), None);
    }

    #[test]
    fn any_damage_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let mut cache = cache(folder.path(), "driver");
        let key = cache.key(b"module", "");
        cache.store(&key, b"binary");
        let path = cache.path(&key).unwrap();
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped[..], &whole[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.load(&key), None);
            }
        }
        cache.store(&key, b"again");
        assert_eq!(cache.load(&key).unwrap(), b"again");
    }

    #[test]
    fn a_hit_makes_an_entry_the_last_to_be_pruned() {
        let folder = tempfile::tempdir().unwrap();
        let mut cache = cache(folder.path(), "driver");
        cache.store(b"key", b"binary");
        let file = File::options()
            .write(true)
            .open(cache.path(b"key").unwrap());
        let file = file.unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        cache.load(b"key").unwrap();
        assert!(file.metadata().unwrap().modified().unwrap() > SystemTime::UNIX_EPOCH);
    }

    /// Other systems have no modes, and their cache folders are private already.
    #[cfg(unix)]
    #[test]
    fn an_entry_that_others_can_write_is_a_miss() {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir().unwrap();
        let mut cache = cache(folder.path(), "driver");
        for mode in [0o620, 0o602] {
            cache.store(b"key", b"binary");
            assert_eq!(cache.load(b"key").unwrap(), b"binary");
            let path = cache.path(b"key").unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
            assert_eq!(cache.load(b"key"), None);
        }
    }

    #[test]
    fn a_folder_that_cannot_be_made_is_a_miss() {
        let file = NamedTempFile::new().unwrap();
        let mut cache = cache(&file.path().join("below"), "driver");
        cache.store(b"key", b"binary");
        assert_eq!(cache.load(b"key"), None);
    }

    #[test]
    fn the_size_is_bounded_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("notes.txt"), "mine").unwrap();
        let mut cache = cache(folder.path(), "driver");
        for key in 0..200u8 {
            cache.store(&[key], &[key; 500]);
        }
        let files = fs::read_dir(folder.path()).unwrap();
        let total: u64 = files.map(|f| f.unwrap().metadata().unwrap().len()).sum();
        assert!((8_000..=16_000).contains(&total), "{total}");
        assert!(folder.path().join("notes.txt").exists());
    }

    #[test]
    fn readers_see_whole_entries_while_others_write() {
        let folder = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for writer in 0..4u8 {
                let mut cache = cache(folder.path(), "driver");
                scope.spawn(move || {
                    for _ in 0..50 {
                        cache.store(b"key", &[writer; 1000]);
                        let value = cache.load(b"key").unwrap();
                        assert_eq!(value, [value[0]; 1000]);
                    }
                });
            }
        });
    }
}
