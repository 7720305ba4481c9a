//! Follows `xsl:include` and `xsl:import`, and ranks the declarations.

use super::element::Element;
use crate::error::{Error, Result};
use crate::folder::Folder;
use crate::name::{Name, XSL};
use crate::program::Program;
use crate::tree::{self, Reading};

const MAX_MODULES: usize = 1000;

pub(super) struct Declaration {
    pub element: Element,
    pub precedence: usize,
    pub lowest_import: usize,
    /// A literal result element that is a whole stylesheet.
    pub is_simplified: bool,
}

/// All top-level elements, the lowest precedence first.
pub(super) fn load(text: &str, path: &str, program: &mut Program) -> Result<Vec<Declaration>> {
    let mut loader =
        Loader { program, declarations: Vec::new(), open: Vec::new(), loaded: 0, precedence: 0 };
    loader.import(text, path)?;
    Ok(loader.declarations)
}

struct Loader<'a> {
    program: &'a mut Program,
    declarations: Vec<Declaration>,
    open: Vec<String>,
    loaded: usize,
    precedence: usize,
}

impl Loader<'_> {
    fn import(&mut self, text: &str, path: &str) -> Result<()> {
        let (lowest_import, mut own) = (self.precedence, Vec::new());
        self.include(text, path, &mut own)?;
        let precedence = self.precedence;
        self.declarations.extend(own.into_iter().map(|(element, is_simplified)| Declaration {
            element,
            precedence,
            lowest_import,
            is_simplified,
        }));
        self.precedence += 1;
        Ok(())
    }

    fn include(&mut self, text: &str, path: &str, own: &mut Vec<(Element, bool)>) -> Result<()> {
        let strip = |name: &Name| !name.is(XSL, "text");
        let reading = Reading {
            path: Some(path),
            folder: Some(&self.program.folder),
            strip: Some(&strip),
            is_stylesheet: true,
        };
        let top = tree::parse(text, &reading)?
            .children()
            .next()
            .ok_or_else(|| Error::load("there is no root element"))?;
        let top = Element::root(top, path)?;
        self.program.modules.insert(path.into(), text.into());
        if !matches!(top.xsl_name(), Some("stylesheet" | "transform")) {
            if top.node.attribute(XSL, "version").is_none() {
                return Err(top.error(format!(
                    "the root element must be xsl:stylesheet, in the namespace {XSL}"
                )));
            }
            own.push((top, true));
            return Ok(());
        }
        top.required("version")?;
        self.open.push(path.into());
        let mut past_imports = false;
        for element in top.elements()? {
            match element.xsl_name() {
                Some("import") if past_imports => {
                    return Err(element.error("xsl:import must come before all other declarations"));
                }
                Some("import") => {
                    let (text, path) = self.read(&element)?;
                    crate::with_stack(|| self.import(&text, &path))?;
                    continue;
                }
                Some("include") => {
                    let (text, path) = self.read(&element)?;
                    crate::with_stack(|| self.include(&text, &path, own))?;
                }
                _ => own.push((element, false)),
            }
            past_imports = true;
        }
        self.open.pop();
        Ok(())
    }

    fn read(&mut self, element: &Element) -> Result<(String, String)> {
        let href = element.required("href")?;
        let unreadable = |rule: String| element.error(format!("cannot read `{href}`: {rule}"));
        let path = Folder::resolve(&element.place().file, href).map_err(unreadable)?;
        self.loaded += 1;
        if self.open.contains(&path) {
            return Err(element.error(format!("`{href}` includes or imports itself")));
        } else if self.loaded > MAX_MODULES {
            return Err(
                element.error(format!("the stylesheet has more than {MAX_MODULES} modules"))
            );
        }
        Ok((self.program.folder.read(&path).map_err(unreadable)?, path))
    }
}
