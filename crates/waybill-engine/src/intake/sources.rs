use std::sync::Arc;

use tokio::task::AbortHandle;

use super::Door;
use crate::plan::Location;
use crate::shared::Shared;

/// The tasks that fetch messages, one for each started location that has a source.
#[derive(Default)]
pub(crate) struct Sources(Vec<(Arc<Location>, AbortHandle)>);

impl Sources {
    /// A source whose settings are unchanged runs on through a reload.
    pub fn follow(&mut self, shared: &Arc<Shared>) {
        let plan = shared.plan();
        let same = |a: &Location, b: &Location| {
            (a.queue, &a.port, &a.name, &a.settings) == (b.queue, &b.port, &b.name, &b.settings)
        };
        self.stop_unless(|running| {
            plan.location(running.queue, &running.name)
                .is_some_and(|now| now.is_started() && same(running, now))
        });
        for location in plan.locations().filter(|location| location.is_started()) {
            if let Some(source) = &location.source
                && !self.0.iter().any(|(running, _)| same(running, location))
            {
                let door = Arc::new(Door::new(shared.clone(), location.clone()));
                self.0.push((
                    location.clone(),
                    shared.runtime.spawn(source.clone().run(door)).abort_handle(),
                ));
            }
        }
    }

    pub fn stop_unless(&mut self, keep: impl Fn(&Location) -> bool) {
        self.0.extract_if(.., |(location, _)| !keep(location)).for_each(|(_, task)| task.abort());
    }
}
