//! A map's links and functoids, from all of its pages.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::scripting::{self, Script};
use super::unfold::Unfolding;
use super::{Result, Xml, child, children, descendants, is_yes};
use crate::functoids;

/// What a link takes from its source node.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Take {
    Text,
    Name,
    AllText,
}

#[derive(Clone, PartialEq)]
pub(super) enum Input {
    Constant(String),
    Node(usize, Take),
    Functoid(usize),
}

pub(super) enum Kind {
    Stock(&'static functoids::Functoid),
    Script(Script),
    /// The last word of the names of its three functions.
    Cumulative(&'static str),
    ValueMapping {
        flattens: bool,
    },
    /// Each cell is the index of an input. A gated row is used only if its first cell is true.
    Table {
        rows: Vec<Vec<Option<usize>>>,
        gated: bool,
    },
    TableExtractor,
    Looping,
    Iteration,
    RecordCount,
    Index,
    Existence,
    IsNil,
    NilValue,
    MassCopy,
    Assert,
    /// Why it cannot be run. That is an error only if something uses it.
    Unusable(String),
}

pub(super) struct Functoid {
    /// Which it is, for people.
    pub place: String,
    pub kind: Kind,
    pub inputs: Vec<Input>,
}

#[derive(Default)]
pub(super) struct Grid {
    pub functoids: Vec<Functoid>,
    /// These two are by target node.
    pub links: HashMap<usize, Vec<Input>>,
    pub constants: HashMap<usize, String>,
}

impl Grid {
    pub fn read(map: Xml, source: &mut Unfolding, target: &mut Unfolding) -> Result<Self> {
        let mut grid = Grid::default();
        for page in descendants(map, "Page") {
            grid.read_page(map, page, source, target)?;
        }
        for value in descendants(map, "ConstantValues").flat_map(|all| children(all, "Value")) {
            let text = value.attribute("value").filter(|text| *text != "<empty>").unwrap_or("");
            grid.constants.insert(target.resolve(attribute(value, "Query"))?, text.into());
        }
        Ok(grid)
    }

    /// The kind of the functoid that an input comes from.
    pub fn kind(&self, input: &Input) -> Option<&Kind> {
        match input {
            Input::Functoid(index) => Some(&self.functoids[*index].kind),
            _ => None,
        }
    }

    fn read_page(
        &mut self,
        map: Xml,
        page: Xml,
        source: &mut Unfolding,
        target: &mut Unfolding,
    ) -> Result<()> {
        let ids = descendants(page, "Functoid").map(|functoid| attribute(functoid, "FunctoidID"));
        let indexes: HashMap<_, _> = ids.zip(self.functoids.len()..).collect();
        let mut links = HashMap::new();
        for link in descendants(page, "Link") {
            let (from, to) = (attribute(link, "LinkFrom"), attribute(link, "LinkTo"));
            let input = match indexes.get(from) {
                Some(&index) => Input::Functoid(index),
                None => Input::Node(source.resolve(from)?, take(link)?),
            };
            if !indexes.contains_key(to) {
                let inputs = self.links.entry(target.resolve(to)?).or_default();
                if !inputs.contains(&input) {
                    inputs.push(input.clone());
                }
            }
            links.insert(attribute(link, "LinkID"), input);
        }
        for xml in descendants(page, "Functoid") {
            let place = format!(
                "functoid {} on the page \"{}\"",
                attribute(xml, "FunctoidID"),
                attribute(page, "Name")
            );
            let parameters: Vec<_> = descendants(xml, "Parameter").collect();
            let input = |parameter: &Xml| match attribute(*parameter, "Value") {
                id if attribute(*parameter, "Type").eq_ignore_ascii_case("link") => {
                    links.get(id).cloned()
                }
                text => Some(Input::Constant(text.into())),
            };
            let inputs: Option<Vec<_>> = parameters.iter().map(input).collect();
            let kind = match (kind(map, xml, &parameters), &inputs) {
                (Ok((kind, arity)), Some(inputs)) if arity.contains(&inputs.len()) => kind,
                (Ok(_), Some(_)) => Kind::Unusable("has the wrong number of inputs".into()),
                (Ok(_), None) => Kind::Unusable("has an input whose link is missing".into()),
                (Err(why), _) => Kind::Unusable(why),
            };
            let inputs = inputs.filter(|_| !matches!(kind, Kind::Unusable(_))).unwrap_or_default();
            self.functoids.push(Functoid { place, kind, inputs });
        }
        Ok(())
    }
}

impl Kind {
    /// Linked to a target node, such a functoid decides whether the node is written.
    pub fn is_logical(&self) -> bool {
        match self {
            Kind::Stock(stock) => stock.name.starts_with("Logical"),
            other => matches!(other, Kind::Existence | Kind::IsNil),
        }
    }
}

fn attribute<'a>(xml: Xml<'a>, name: &str) -> &'a str {
    xml.attribute(name).unwrap_or("")
}

fn take(link: Xml) -> Result<Take> {
    let mut take = Take::Text;
    for directive in link.attributes().filter(|each| each.name().starts_with("Compiler")) {
        match directive.value() {
            "CopyName" => take = Take::Name,
            "CopyMixed" | "CopyTextAndSubContentValue" => take = Take::AllText,
            "" | "CopyText" | "CopyValue" | "Flatten" | "Flattening" => {}
            other => {
                return Err(format!(
                    "link {} has the directive {other}, which is not supported",
                    attribute(link, "LinkID")
                ));
            }
        }
    }
    Ok(take)
}

/// A functoid's kind, and how many inputs that takes.
fn kind(map: Xml, xml: Xml, parameters: &[Xml]) -> Result<(Kind, RangeInclusive<usize>)> {
    let id: u32 = attribute(xml, "Functoid-FID").parse().map_err(|_| "has no Functoid-FID")?;
    if let Some(stock) = functoids::Functoid::numbered(id) {
        return Ok((Kind::Stock(stock), stock.arity.clone()));
    }
    Ok(match id {
        260 => (Kind::Script(scripting::read(map, xml)?), 0..=100),
        322 => (Kind::RecordCount, 1..=1),
        323 => (Kind::Index, 2..=100),
        324..=328 => {
            (Kind::Cumulative(["Sum", "Avg", "Min", "Max", "Concat"][id as usize - 324]), 1..=2)
        }
        374 | 375 => (Kind::ValueMapping { flattens: id == 374 }, 2..=2),
        376 => (Kind::NilValue, 0..=1),
        424 => (Kind::Looping, 1..=100),
        474 => (Kind::Iteration, 1..=1),
        701 => (Kind::Existence, 1..=1),
        703 => (table(xml, parameters)?, 2..=usize::MAX),
        704 => (Kind::TableExtractor, 2..=2),
        706 => (Kind::IsNil, 1..=1),
        707 => (Kind::Assert, 3..=3),
        802 => (Kind::MassCopy, 1..=1),
        524 | 574 | 575 | 5000..=5999 => {
            return Err("is a database functoid, which is not supported: look the value up in a script step".into());
        }
        6000.. => (Kind::Script(scripting::custom_functoid(id, xml)), 0..=100),
        _ => return Err(format!("has the Functoid-FID {id}, which is not supported")),
    })
}

fn table(xml: Xml, parameters: &[Xml]) -> Result<Kind> {
    let data = child(xml, "TableLoopingData").ok_or("has no table")?;
    let cell = |column: Xml| {
        let guid = attribute(column, "Value");
        parameters.iter().position(|each| {
            each.attribute("Guid").is_some_and(|own| own.eq_ignore_ascii_case(guid))
        })
    };
    let rows = children(data, "Row").map(|row| children(row, "Column").map(cell).collect());
    Ok(Kind::Table { rows: rows.collect(), gated: is_yes(attribute(data, "Gated")) })
}
