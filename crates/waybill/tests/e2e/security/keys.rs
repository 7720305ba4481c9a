//! Keys and messages made by the `openssl` command.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Output, Project};

/// `ca` issues `server`, `acme`, `other` and `expired`. `finance` and `stranger` sign themselves.
static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
    let folder = Project::empty();
    let openssl = |args: String| openssl(&folder, &args, b"");
    let request = |name| format!("req -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key");
    for name in ["ca", "finance", "stranger"] {
        openssl(format!("{} -x509 -days 30 -out {name}.pem", request(name)));
    }
    folder.write("leaf.cnf", "subjectAltName = IP:127.0.0.1");
    for (name, days) in [("server", 30), ("acme", 30), ("other", 30), ("expired", -1)] {
        openssl(format!("{} -out request", request(name)));
        let issuer = "-CA ca.pem -CAkey ca.key -CAcreateserial -extfile leaf.cnf";
        openssl(format!("x509 -req -in request {issuer} -days {days} -out {name}.pem"));
    }
    let read = |name: String| (name.clone(), fs::read(folder.path(&name)).unwrap());
    folder.files(".").into_iter().map(read).collect()
});

pub fn add_to(project: Project) -> Project {
    FILES.iter().fold(project, |project, (name, content)| project.with(name, content))
}

/// Runs `openssl` in the project's folder, and returns its output.
#[track_caller]
pub fn openssl(project: &Project, args: &str, input: &[u8]) -> Vec<u8> {
    project.write("input", input);
    let mut command = Command::new("openssl");
    command.args(args.split(' ')).current_dir(project.path("."));
    let output = Output::of(command.stdin(fs::File::open(project.path("input")).unwrap()));
    assert_eq!(output.code, 0, "openssl {args}: {}", output.stderr);
    output.stdout
}

pub fn signed(project: &Project, signer: &str, content: &[u8]) -> Vec<u8> {
    openssl(
        project,
        &format!("smime -sign -binary -signer {signer}.pem -inkey {signer}.key"),
        content,
    )
}

pub fn encrypted(project: &Project, recipient: &str, content: &[u8]) -> Vec<u8> {
    openssl(project, &format!("smime -encrypt -binary -aes256 {recipient}.pem"), content)
}

/// Signed, and then encrypted to `finance`.
pub fn sealed(project: &Project, signer: &str, content: &[u8]) -> Vec<u8> {
    encrypted(project, "finance", &signed(project, signer, content))
}
