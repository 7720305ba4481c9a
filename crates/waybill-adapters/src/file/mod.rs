//! Folders, as sources and as destinations.

mod destination;
mod names;
mod source;
mod system;

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use waybill_config::{Config, Problem, Source, Transport};

pub(crate) use destination::{Outbox, folder_fault, in_time};
pub(crate) use names::NameTemplate;
pub(crate) use source::Inbox;

/// Creates the folder of every file adapter. A problem is a warning, and its path starts at the top of the
/// configuration: the adapter reports the folder again when it runs, and recovers once the folder is there.
pub fn create_folders(config: &Config) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut create = |folder: &Path, at: &[&str]| {
        if let Err(error) = create_durably(folder) {
            let message = format!("cannot create the folder {}: {error}", folder.display());
            let problem = Problem::warning(message).help("create it, or name another");
            problems.push(problem.at(at));
        }
    };
    for (port_name, port) in &config.receive_ports {
        for (name, location) in &port.locations {
            if let Source::File(file) = &location.from {
                create(
                    &file.folder,
                    &["receive_ports", port_name, "locations", name, "from", "file", "folder"],
                );
            }
        }
    }
    for (name, port) in &config.send_ports {
        if let Transport::File(file) = &port.to {
            create(&file.folder, &["send_ports", name, "to", "file", "folder"]);
        }
        if let Transport::Dynamic(dynamic) = &port.to {
            for folder in crate::dynamic::allowed_folders(dynamic) {
                create(Path::new(folder), &["send_ports", name, "to", "dynamic", "allow"]);
            }
        }
        if let Some(Transport::File(file)) = port.backup.as_ref().map(|backup| &backup.to) {
            create(&file.folder, &["send_ports", name, "backup", "to", "file", "folder"]);
        }
    }
    problems
}

/// A synced file would still be lost with a folder whose own name had not reached the disk.
pub(crate) fn create_durably(folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|folder| !folder.exists()).count();
    fs::create_dir_all(folder)?;
    folder.ancestors().skip(1).take(missing).try_for_each(sync_folder)
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder)?.sync_all() {
        // Some network file systems have no such call, and make each change of a name durable by itself.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        result => result,
    }
}

/// Opens a name that someone else controls: it follows no link and waits for no FIFO.
fn open_plain(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn address(folder: &Path, name: &str) -> String {
    format!("file://{}", folder.join(name).display())
}
