//! What turning XML into JSON needs of a schema: which elements repeat, and which hold numbers.

use foldhash::HashMap;

use super::Schemas;
use super::declarations::{Declaration, Declarations};
use super::files::XS;

#[derive(Default)]
pub(crate) struct Shape {
    pub built_in_type: Option<String>,
    /// By name, with `@` before an attribute's: the index of its shape, and whether it can repeat.
    pub children: HashMap<String, (usize, bool)>,
}

#[derive(Default)]
pub(crate) struct Shapes {
    pub all: Vec<Shape>,
    /// By message type.
    pub roots: HashMap<String, usize>,
}

struct Builder<'a, 'b> {
    declarations: Declarations<'a>,
    /// The declarations met, from the shape at index `first` on.
    met: Vec<Declaration<'a>>,
    first: usize,
    shapes: &'b mut Vec<Shape>,
}

impl Schemas {
    pub(crate) fn shapes(&self) -> Shapes {
        let (trees, mut shapes) = (self.trees(), Shapes::default());
        for (message_type, roots) in &self.roots {
            let (element, declarations) = self.declaration(&roots[0], &trees);
            let first = shapes.all.len();
            shapes.roots.insert(message_type.clone(), first);
            let mut builder =
                Builder { declarations, met: vec![element], first, shapes: &mut shapes.all };
            while let Some(&next) = builder.met.get(builder.shapes.len() - first) {
                let built_in_type = builder.declarations.built_in_type(next).map(Into::into);
                let mut shape = Shape { built_in_type, ..Shape::default() };
                builder.collect(next, false, &mut shape, &mut Vec::new());
                builder.shapes.push(shape);
            }
        }
        shapes
    }
}

impl<'a> Builder<'a, '_> {
    fn collect(
        &mut self,
        owner: Declaration<'a>,
        repeats: bool,
        shape: &mut Shape,
        visited: &mut Vec<Declaration<'a>>,
    ) {
        if visited.contains(&owner) {
            return;
        }
        visited.push(owner);
        for (attribute, kind) in
            [("ref", owner.tag_name().name()), ("type", "complexType"), ("base", "complexType")]
        {
            if let Some(other) = self.declarations.referred(owner, attribute, kind) {
                self.collect(other, repeats, shape, visited);
            }
        }
        for child in owner.children().filter(|child| child.tag_name().namespace() == Some(XS)) {
            let repeats =
                repeats || !matches!(child.attribute("maxOccurs"), None | Some("0" | "1"));
            match child.tag_name().name() {
                "annotation" => {}
                tag @ ("element" | "attribute") => {
                    let child = self.declarations.referred(child, "ref", tag).unwrap_or(child);
                    let index =
                        self.met.iter().position(|met| *met == child).unwrap_or_else(|| {
                            self.met.push(child);
                            self.met.len() - 1
                        });
                    let name = [
                        if tag == "attribute" { "@" } else { "" },
                        child.attribute("name").unwrap_or_default(),
                    ];
                    shape.children.insert(name.concat(), (self.first + index, repeats));
                }
                _ => self.collect(child, repeats, shape, visited),
            }
        }
    }
}
