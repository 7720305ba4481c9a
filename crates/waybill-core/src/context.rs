use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Catalog, Name, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Property {
    pub name: Name,
    pub value: Value,
    /// Only promoted properties route.
    pub promoted: bool,
}

/// A message's properties. Its own serde form is the stored one; [`Context::view`] is what users see.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Context(Vec<Property>);

impl Context {
    /// For values that Waybill chose. A message's own go through [`Catalog::promote`].
    pub fn promote(&mut self, name: Name, value: impl Into<Value>) {
        self.set(Property { name, value: value.into(), promoted: true });
    }

    pub fn write(&mut self, name: Name, value: impl Into<Value>) {
        self.set(Property { name, value: value.into(), promoted: false });
    }

    pub fn set(&mut self, property: Property) {
        match self.0.iter_mut().find(|old| old.name == property.name) {
            Some(old) => *old = property,
            None => self.0.push(property),
        }
    }

    pub fn retain(&mut self, keep: impl FnMut(&Property) -> bool) {
        self.0.retain(keep);
    }

    pub fn property(&self, name: &Name) -> Option<&Property> {
        self.0.iter().find(|property| property.name == *name)
    }

    pub fn get(&self, name: &Name) -> Option<&Value> {
        self.property(name).map(|property| &property.value)
    }

    pub fn text(&self, name: &Name) -> Option<&str> {
        self.get(name)?.as_str()
    }

    pub fn promoted(&self, name: &Name) -> Option<&Value> {
        self.property(name).filter(|property| property.promoted).map(|property| &property.value)
    }

    pub fn demote_all(&mut self) {
        self.0.iter_mut().for_each(|property| property.promoted = false);
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Property> {
        self.0.iter()
    }

    /// Serializes as `{"NAME": {"value": …, "promoted": …}}`.
    pub fn view(&self) -> ContextView<'_> {
        ContextView { context: self, catalog: None }
    }

    /// The view, less the properties that `catalog` calls sensitive.
    pub fn discreet_view<'a>(&'a self, catalog: &'a Catalog) -> ContextView<'a> {
        ContextView { context: self, catalog: Some(catalog) }
    }
}

/// The names must be distinct.
impl FromIterator<Property> for Context {
    fn from_iter<I: IntoIterator<Item = Property>>(properties: I) -> Self {
        Context(properties.into_iter().collect())
    }
}

pub struct ContextView<'a> {
    context: &'a Context,
    catalog: Option<&'a Catalog>,
}

impl Serialize for ContextView<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown<V> {
            value: V,
            promoted: bool,
        }
        let mut map = serializer.serialize_map(None)?;
        for Property { name, value, promoted } in self.context.iter() {
            if !self.catalog.is_some_and(|catalog| catalog.get(name).sensitive) {
                map.serialize_entry(name, &Shown { value: value.plain(), promoted: *promoted })?;
            }
        }
        map.end()
    }
}
