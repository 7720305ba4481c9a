use serde::{Deserialize, Serialize};

use crate::{Context, Name, Property};

/// What operators have changed in a message, over all its revisions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repairs {
    /// The body is an operator's.
    pub body: bool,
    pub properties: Vec<PropertyRepair>,
    /// What was promoted before the body was first replaced, which the pipeline may then promote anew.
    pub promoted: Vec<Property>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PropertyRepair {
    pub name: Name,
    pub was: Option<Property>,
    pub is: Option<Property>,
}

impl Repairs {
    /// Keeps the first `was`, however often the property is changed.
    pub fn note(&mut self, repair: PropertyRepair) {
        match self.properties.iter_mut().find(|earlier| earlier.name == repair.name) {
            Some(earlier) => earlier.is = repair.is,
            None => self.properties.push(repair),
        }
    }

    /// `context` is that of the message whose body is replaced.
    pub fn note_body(&mut self, context: &Context) {
        if !std::mem::replace(&mut self.body, true) {
            self.promoted =
                self.undone(context).iter().filter(|one| one.promoted).cloned().collect();
        }
    }

    /// An operator's values win over what a pipeline promotes.
    pub fn apply(&self, context: &mut Context) {
        for PropertyRepair { name, is, .. } in &self.properties {
            match is {
                Some(property) => context.set(property.clone()),
                None => context.retain(|property| property.name != *name),
            }
        }
    }

    /// The context with the values that it had before.
    pub fn undone(&self, context: &Context) -> Context {
        let mut context = context.clone();
        let earlier = self.properties.iter().filter_map(|repair| repair.was.clone());
        earlier.chain(self.promoted.iter().cloned()).for_each(|property| context.set(property));
        context
    }
}
