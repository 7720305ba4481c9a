//! Runs the XSLT 1.0 conformance cases of apache/xalan-test.

mod compare;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use waybill_xslt::{Draft, NoHost, decode};

const REQUIRED_PERCENT: f64 = 97.0;

/// Faulty stylesheets, where XSLT 1.0 lets a processor signal the error. Xalan drops the nodes or the setting at fault
/// and goes on, so its result is not the only right one. They are counted apart, and only if they do signal it.
const MAY_SIGNAL: [(&str, &str); 5] = [
    // Section 7.1.3.
    (
        "attribset19 attribset35 attribset36 copy50 copy61 copy62 output112",
        "must be added to an element",
    ),
    // Sections 7.1.3, 7.3 and 7.4.
    ("copy56 copy58 copy59 copy60", "can hold only text"),
    // Sections 2.4 and 7.1.2.
    (
        "lre12 namespace40 namespace42 namespace43 namespace48 namespace60 namespace73 namespace79 namespace106",
        "not a valid name",
    ),
    // Section 12.1, with its erratum.
    ("mdocs19", "second argument of document() is empty"),
    // Section 16.1.
    ("output22 output77", "the encoding"),
];

#[derive(clap::Args)]
pub struct Options {
    /// A checkout of apache/xalan-test
    folder: PathBuf,
}

/// A case is a stylesheet in `tests/conf` with an expected result in `tests/conf-gold`. None is left out.
pub fn run(options: &Options) -> Result<()> {
    let tests = options.folder.join("tests");
    let (mut matched, mut signalled, mut cases) = (0, 0, 0);
    for group in sorted_entries(&tests.join("conf-gold"))?.iter().filter(|group| group.is_dir()) {
        for expected in sorted_entries(group)? {
            let name = expected.strip_prefix(tests.join("conf-gold"))?.with_extension("");
            let stylesheet = tests.join("conf").join(&name).with_extension("xsl");
            if expected.extension().is_none_or(|extension| extension != "out")
                || !stylesheet.exists()
            {
                println!("not a case: {} has no stylesheet", name.display());
                continue;
            }
            cases += 1;
            match check(&tests.join("conf"), &name, &expected) {
                Ok(()) => matched += 1,
                Err(error) if may_signal(&name, &error) => {
                    signalled += 1;
                    println!("signals {}: {error}", name.display());
                }
                Err(error) => println!("FAIL {}: {error:#}", name.display()),
            }
        }
    }
    let percent = |count: u32| 100.0 * f64::from(count) / f64::from(cases);
    println!("{matched} of {cases} cases give Xalan's result ({:.2}%)", percent(matched));
    println!(
        "{signalled} more signal an error that the standard allows ({:.2}% together)",
        percent(matched + signalled)
    );
    ensure!(
        percent(matched + signalled) >= REQUIRED_PERCENT,
        "together, that is under {REQUIRED_PERCENT}%"
    );
    Ok(())
}

fn may_signal(case: &Path, error: &anyhow::Error) -> bool {
    let Some(error) = error.downcast_ref::<waybill_xslt::Error>() else { return false };
    MAY_SIGNAL.iter().any(|(cases, message)| {
        cases.split(' ').any(|name| case.ends_with(name)) && error.message().contains(message)
    })
}

/// The cases refer to files in each other's groups, so `folder`, which holds them all, is the one they may read.
fn check(folder: &Path, case: &Path, expected: &Path) -> Result<()> {
    let file = |extension| folder.join(case).with_extension(extension);
    let parameters =
        if file("param").exists() { fs::read_to_string(file("param"))? } else { String::new() };
    let parameters: Vec<_> = parameters
        .lines()
        .filter_map(|line| line.split_once('='))
        .map(|(name, value)| (name, value.into()))
        .collect();
    let source = file("xml");
    let options = waybill_xslt::Options {
        parameters: &parameters,
        dtd_folder: source.parent(),
        ..Default::default()
    };
    let draft = Draft::from_text(
        &decode(&fs::read(file("xsl"))?)?,
        &format!("{}.xsl", case.display()),
        Some(folder),
    )?;
    let output = draft.link(|_| None)?.transform(&fs::read(&source)?, &mut NoHost, &options)?;
    compare::same(&output, &fs::read(expected)?)
}

fn sorted_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
