use std::fs;

use tempfile::TempDir;
use waybill_xslt::{Draft, Error, ErrorKind, Options};

use crate::{apply, at_root, load, module, run};

/// A folder `maps`, with a file beside it that must stay out of reach.
fn project() -> TempDir {
    let project = tempfile::tempdir().unwrap();
    fs::create_dir_all(project.path().join("maps/lib")).unwrap();
    fs::write(project.path().join("outside.xml"), module("")).unwrap();
    fs::write(project.path().join("maps/lib/codes.xml"), "<c>7</c>").unwrap();
    fs::write(
        project.path().join("maps/lib/base.xsl"),
        module(&at_root("<xsl:value-of select=\"document('codes.xml')\"/>")),
    )
    .unwrap();
    project
}

fn run_in(project: &TempDir, declarations: &str) -> Result<String, Error> {
    let path = project.path().join("maps/map.xsl");
    let text =
        format!("\u{feff}<?xml version='1.0' encoding='UTF-16'?>\r\n{}", module(declarations));
    fs::write(&path, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    apply(&Draft::from_file(&path)?.link(|_| None)?, "<r/>", &Options::default())
}

#[test]
fn a_utf16_map_imports_by_a_windows_path() {
    let map = format!(r"<xsl:import href='Lib\BASE.xsl'/>{}", at_root("é<xsl:apply-imports/>"));
    assert_eq!(run_in(&project(), &map).unwrap(), "é7");
}

#[test]
fn nothing_outside_the_folder_is_read() {
    let project = project();
    let outside = project.path().join("outside.xml");
    let mut references = vec![
        "../outside.xml".into(),
        "lib/%2e%2e/../outside.xml".into(),
        outside.display().to_string(),
        format!("file://{}", outside.display()),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, project.path().join("maps/link.xml")).unwrap();
        references.push("link.xml".into());
    }
    for reference in references {
        for map in [
            format!("<xsl:include href='{reference}'/>"),
            at_root(&format!("<xsl:copy-of select=\"document('{reference}')\"/>")),
        ] {
            assert!(
                run_in(&project, &map)
                    .unwrap_err()
                    .message()
                    .contains("within the stylesheet's folder"),
                "{map}"
            );
        }
    }
}

#[test]
fn a_module_that_includes_itself_is_refused() {
    assert!(
        run_in(&project(), "<xsl:include href='map.xsl'/>")
            .unwrap_err()
            .message()
            .contains("itself")
    );
}

#[test]
fn a_stylesheet_given_as_text_reads_its_own_tables() {
    let map = format!(
        "<user:table>5</user:table>{}",
        at_root("<xsl:value-of select=\"document('')/*/user:table\"/>")
    );
    assert_eq!(run(&map, "<r/>").unwrap(), "5");
}

#[test]
fn a_source_has_a_dtd_only_when_the_caller_allows_it() {
    let project = project();
    let stylesheet = load(&at_root("<xsl:value-of select=\"concat(id('x')/@d, .)\"/>")).unwrap();
    let source = "<!DOCTYPE r [<!ENTITY e SYSTEM 'maps/lib/codes.xml'><!ATTLIST r i ID #IMPLIED d CDATA 'd'>]><r i='x'>&e;</r>";
    assert!(
        apply(&stylesheet, source, &Options::default()).unwrap_err().message().contains("DOCTYPE")
    );
    assert_eq!(
        apply(
            &stylesheet,
            source,
            &Options { dtd_folder: Some(project.path()), ..Options::default() }
        )
        .unwrap(),
        "d7"
    );
}

#[test]
fn a_source_that_is_not_well_formed_is_refused_without_being_quoted() {
    for source in [
        "",
        "secret",
        "<secret>",
        "<a></secret>",
        "<a secret='1' secret='2'/>",
        "<secret:a/>",
        "<a>&secret;</a>",
        "<a/><secret/>",
        "<a>\u{1}</a>",
        "<a/><b",
        "<a>&#0;</a>",
        "<a>&#xD800;</a>",
        "<:a/>",
    ] {
        let error = run("", source).expect_err(source);
        assert_eq!(error.kind(), ErrorKind::Source);
        assert!(!error.to_string().contains("secret"));
    }
}
