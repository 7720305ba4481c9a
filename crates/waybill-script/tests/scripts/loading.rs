use std::path::Path;

use crate::stage::{ROOMY, Stage, load};

#[test]
fn a_file_as_editors_save_it_gives_the_same_result() {
    let source =
        "export default class {\r\n  run() {\r\n    throw new Error(`é\r\n`);\r\n  }\r\n}\r\n";
    let marked = format!("\u{feff}{source}");
    let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [source.into(), marked.into_bytes(), little, big] {
        let failure = Stage::of_files(&[("a.js", bytes)], ROOMY).call("run").unwrap_err();
        assert_eq!(failure.line, Some(3));
        assert!(failure.detail.unwrap().starts_with("é\n\n"));
    }
}

#[test]
fn imports_are_pinned_and_an_error_in_one_names_its_file() {
    let files = [
        (
            "app/a.js",
            "import * as all from './lib/all.js'; export default class { run() { all.check(); } }",
        ),
        ("app/lib/all.js", "export * from '../../common/check.js';"),
        ("common/check.js", "await 1;\nexport function check() { throw new RangeError(); }"),
    ];
    let failure = Stage::of_files(&files, ROOMY).call("run").unwrap_err();
    assert_eq!(failure.description, "method `run` threw RangeError at ../common/check.js:2");
}

#[test]
fn a_script_that_cannot_load_says_where_and_why() {
    for (source, import, said) in [
        ("\nexport default class { a( }", "", "a.js:2: SyntaxError"),
        ("import './b.js';", "\n\nlet = ;", "b.js:3: SyntaxError"),
        ("\nimport fs from 'node:fs';", "", "a.js:2: cannot import \"node:fs\": only relative"),
        ("import '/b.js';", "", "a.js:1: cannot import \"/b.js\": only relative"),
        ("\nimport './b';", "", "a.js:2: cannot import \"./b\""),
        ("import b from './b.js' with { type: 'json' };", "{}", "only JavaScript"),
        (
            "import './b.js';",
            "\nimport './a.js';",
            "b.js:2: cannot import \"./a.js\": the imports form a cycle",
        ),
        ("import { absent } from './b.js';", "", "absent"),
        (
            "import './b.js';",
            "\nrequire('fs');",
            "b.js:2: the module's top level threw ReferenceError",
        ),
        ("await new Promise(() => {});", "", "can never settle"),
        ("export class A {}", "", "a.js: the default export is not a class"),
        ("export default function () {}", "", "not a class"),
        ("export default {}", "", "not a class"),
    ] {
        let error = load(&[("a.js", source), ("b.js", import)], ROOMY).err().unwrap();
        assert!(error.message.contains(said), "{source}: {error}");
    }
}

#[test]
fn a_file_that_is_absent_or_not_text_is_named() {
    let absent = waybill_script::load(Path::new("absent.js"), ROOMY).err().unwrap();
    assert!(absent.message.starts_with("absent.js: the script cannot be read"), "{absent}");
    let latin = load(&[("a.js", b"// caf\xe9")], ROOMY).err().unwrap();
    assert!(latin.message.contains("neither UTF-8 nor UTF-16"), "{latin}");
}
