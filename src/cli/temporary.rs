//! Removing temporary folders, also when the process is interrupted.

use tempfile::TempDir;

use super::error::{Error, Result};

/// One folder that holds all the temporary files of this process, and is removed when this is dropped or a signal
/// ends the process.
pub(super) struct TemporaryFiles {
    #[cfg(unix)]
    _watch: interrupts::Watch,
    _folder: TempDir,
}

impl TemporaryFiles {
    /// Has every crate make its temporary files in the new folder.
    pub fn gather() -> Result<Self> {
        let failed = |error| Error::Failed(format!("cannot make a temporary folder: {error}"));
        // The signals are caught first, so that none can come between making the folder and watching over it.
        #[cfg(unix)]
        let signals = interrupts::catch().map_err(failed)?;
        let folder = tempfile::Builder::new().prefix("firth-").tempdir().map_err(failed)?;
        // If a program that embeds the command line has chosen a folder already, that stays.
        _ = tempfile::env::override_temp_dir(folder.path());
        Ok(Self {
            #[cfg(unix)]
            _watch: interrupts::remove_on(signals, folder.path().into()),
            _folder: folder,
        })
    }
}

#[cfg(unix)]
mod interrupts {
    use std::path::PathBuf;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::thread::JoinHandle;
    use std::{fs, io, thread};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    /// Other threads and tools go on making files while the folder is removed, which can make that fail.
    const ATTEMPTS: usize = 100;

    pub struct Caught {
        signals: Signals,
        /// The handler itself sets this, so it is true before any thread has woken.
        has_come: Arc<AtomicBool>,
    }

    /// Keeps the process from exiting in the ordinary way once a signal has come, as it might when it finds its files gone.
    pub struct Watch {
        has_come: Arc<AtomicBool>,
        remover: Option<JoinHandle<()>>,
    }

    impl Drop for Watch {
        fn drop(&mut self) {
            if self.has_come.load(Ordering::SeqCst)
                && let Some(remover) = self.remover.take()
            {
                _ = remover.join();
            }
        }
    }

    /// Catches the signals that would end the process. One that it ignores, as under `nohup`, stays ignored.
    pub fn catch() -> io::Result<Caught> {
        let ignored = ignored_signals().unwrap_or(0);
        let fatal = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|signal| ignored & (1 << (signal - 1)) == 0);
        let signals = Signals::new(fatal.clone())?;
        let has_come = Arc::new(AtomicBool::new(false));
        for signal in fatal {
            signal_hook::flag::register(signal, Arc::clone(&has_come))?;
        }
        Ok(Caught { signals, has_come })
    }

    /// A bit for each signal, as Linux shows them.
    fn ignored_signals() -> Option<u64> {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
        u64::from_str_radix(mask.trim(), 16).ok()
    }

    pub fn remove_on(caught: Caught, folder: PathBuf) -> Watch {
        let Caught { mut signals, has_come } = caught;
        let remover = thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            for _ in 0..ATTEMPTS {
                if fs::remove_dir_all(&folder).is_ok() {
                    break;
                }
            }
            // Dying of the signal tells a shell or make to stop too.
            _ = emulate_default_handler(signal);
        });
        Watch { has_come, remover: Some(remover) }
    }
}
