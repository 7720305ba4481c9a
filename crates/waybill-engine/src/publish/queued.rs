//! Messages entering an application, and moving between its queues.

use smol_str::SmolStr;
use waybill_core::store::Result;
use waybill_core::{
    Calls, Context, Event, EventKind, Happening, Item, Message, Place, State, names,
};

use super::Draft;
use crate::plan::{Application, DEAD_QUEUE};

impl Draft<'_> {
    /// Queues `message`, whose body is `calls`, for one of the application's components.
    pub fn record(
        &mut self,
        application: &Application,
        component: &str,
        calls: &Calls,
        mut message: Message,
    ) -> Result<()> {
        describe(&mut message.context, application, component, calls);
        let mut item = Item::new(&message, application.queue, self.now);
        item.queue = application.queue_for(&item, &message);
        let band = Calls::TOP_PRIORITY - calls.priority.unwrap_or(Calls::DEFAULT_PRIORITY);
        item.place = Place::Line(Place::band_start(band.into()));
        if let Some(failure) = application.unplayable(&message) {
            self.note_failure(&mut item, failure);
            self.bury(application, &mut item, &message, application.name.clone(), None)?;
        }
        self.enqueue(message, vec![item])
    }

    /// `from` is the name of the queue that it leaves, and `by` the operator, if one moved it.
    pub fn bury(
        &mut self,
        application: &Application,
        item: &mut Item,
        message: &Message,
        from: SmolStr,
        by: Option<SmolStr>,
    ) -> Result<()> {
        item.set_aside(State::Dead, self.now);
        item.queue = application.queue;
        self.relabel(application, item, message, DEAD_QUEUE.into(), from, by)
    }

    pub fn relabel(
        &mut self,
        application: &Application,
        item: &mut Item,
        message: &Message,
        label: SmolStr,
        from: SmolStr,
        by: Option<SmolStr>,
    ) -> Result<()> {
        let to = application.queue_name(&label);
        let kind = if label == DEAD_QUEUE { EventKind::Dead } else { EventKind::Moved };
        item.label = label;
        item.trail.push(self.now, Happening::Moved { from: from.clone(), to: to.clone(), by });
        self.raise(
            &Event { from: Some(from), to: Some(to), ..self.event_about(kind, item) },
            Some(message),
        )
    }
}

fn describe(context: &mut Context, application: &Application, component: &str, calls: &Calls) {
    context.promote(names::QC_APPLICATION, application.name.clone());
    context.promote(names::QC_COMPONENT, component);
    if let Some(label) = &calls.label {
        context.write(names::QC_LABEL, label.as_str());
    }
    if let Some(number) = calls.app_specific {
        context.write(names::QC_APP_SPECIFIC, number);
    }
    if let Some(priority) = calls.priority {
        context.write(names::QC_PRIORITY, i64::from(priority));
    }
}
