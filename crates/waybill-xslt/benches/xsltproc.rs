//! Times maps beside `xsltproc`: parse, transform and serialize, with process start and compilation left out.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use waybill_xslt::{Draft, NoHost, Options};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (size, bytes, runs) in [("1 KiB", 1 << 10, 5000), ("10 MB", 10_000_000, 1)] {
        let source = order(bytes);
        std::fs::write(folder.path().join("in.xml"), &source)?;
        for name in ["invoice", "copy", "group"] {
            let map =
                Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/maps/{name}.xsl"));
            let stylesheet = Draft::from_file(&map)?.link(|_| None)?;
            let transform =
                || stylesheet.transform(source.as_bytes(), &mut NoHost, &Options::default());
            let xsltproc = |runs: u32| {
                let mut command = Command::new("xsltproc");
                command.current_dir(folder.path()).arg(&map).args((0..runs).map(|_| "in.xml"));
                command
            };
            if words(&xsltproc(1).output()?.stdout) != words(&transform()?.bytes) {
                return Err(format!("the results of {name} differ").into());
            }
            let ours = fastest(|| {
                (0..runs).try_for_each(|_| Ok(transform().map(black_box).map(drop)?))
            })? / runs;
            let peer =
                |runs| fastest(|| Ok(xsltproc(runs).stdout(Stdio::null()).status().map(drop)?));
            let theirs = peer(runs + 1)?.saturating_sub(peer(1)?) / runs;
            println!(
                "{name:8} {size}  waybill {ours:>8.1?}  xsltproc {theirs:>8.1?}  ratio {:.2}",
                ours.div_duration_f64(theirs)
            );
        }
    }
    Ok(())
}

/// Sorted, because the two write attributes and namespaces in different orders.
fn words(xml: &[u8]) -> Vec<&[u8]> {
    let mut words: Vec<_> = xml.trim_ascii_end().split(|byte| b" >".contains(byte)).collect();
    words.sort_unstable();
    words
}

fn fastest(work: impl Fn() -> Result<()>) -> Result<Duration> {
    (0..3).try_fold(Duration::MAX, |best, _| {
        let start = Instant::now();
        work().map(|()| best.min(start.elapsed()))
    })
}

fn order(bytes: usize) -> String {
    let mut xml =
        String::from(r#"<ns0:Order xmlns:ns0="http://example.com/schemas/orders" id="A17">"#);
    xml += "<Customer><Name>Northern Nuts &amp; Bolts</Name></Customer><Lines>";
    let mut number = 0;
    while xml.len() < bytes - 100 {
        number += 1;
        let (sku, quantity, unit) =
            (number * 7919 % 5000, number % 9 + 1, ["box", "each"][number % 2]);
        xml += &format!(
            "\n<Line number=\"{number}\"><Sku>S{sku:04}</Sku><Description>Hexagon bolt, zinc plated</Description>"
        );
        xml += &format!(
            "<Quantity>{quantity}</Quantity><Unit>{unit}</Unit><Price>{}.25</Price></Line>",
            number % 90
        );
    }
    xml + "</Lines></ns0:Order>"
}
