use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use waybill_config::{Config, Problem, ResolvedRetry, Transport};
use waybill_core::{
    Catalog, Definition, Filter, Ladder, Name, PropertyType, QueueId, Rung, Window,
};

use super::registry::Entry;
use super::{Formats, Parts, Plan, Queue, Registry, Routes, Target, warnings};

pub(super) const DEFAULT_CONCURRENCY: usize = 16;

pub(super) struct Builder<'a> {
    pub config: &'a Config,
    pub parts: &'a dyn Parts,
    pub formats: Box<dyn Formats>,
    pub catalog: Arc<Catalog>,
    pub filters: Vec<(QueueId, Filter)>,
    pub problems: Vec<Problem>,
    pub queues: HashMap<QueueId, Queue>,
    pub registry: Registry,
    filter_texts: HashMap<QueueId, String>,
    previous: &'a Registry,
    taken: HashSet<QueueId>,
}

impl Plan {
    /// The plan and its warnings, or every problem found.
    pub fn build(
        config: &Config,
        parts: &dyn Parts,
        previous: &Registry,
    ) -> Result<(Plan, Vec<Problem>), Vec<Problem>> {
        let formats = parts.formats(config)?;
        let mut problems = formats.warnings();
        let mut builder = Builder {
            config,
            parts,
            catalog: Arc::new(catalog(config, &*formats, &mut problems)),
            formats,
            filters: Vec::new(),
            filter_texts: HashMap::default(),
            problems,
            queues: HashMap::default(),
            previous,
            registry: previous.successor(),
            taken: HashSet::default(),
        };
        config.receive_ports.iter().for_each(|(name, port)| builder.receive_port(name, port));
        config.send_ports.iter().for_each(|(name, port)| builder.send_port(name, port));
        config.send_port_groups.iter().for_each(|(name, group)| builder.group(name, group));
        config
            .applications
            .iter()
            .for_each(|(name, application)| builder.application(name, application));
        config.orchestrations.iter().for_each(|(name, each)| builder.orchestration(name, each));
        if builder.problems.iter().any(Problem::is_error) {
            return Err(builder.problems);
        }
        let warnings = warnings::find(&builder);
        builder.problems.extend(warnings);
        Ok(builder.finish())
    }
}

impl Builder<'_> {
    fn finish(self) -> (Plan, Vec<Problem>) {
        let mut plan = Plan {
            by_name: self
                .registry
                .entries
                .iter()
                .map(|(name, entry)| (name.clone(), entry.queue))
                .collect(),
            registry: self.registry,
            catalog: self.catalog,
            history: self.config.history.clone(),
            disk_reserve: self.config.disk_reserve,
            scripts: self.config.scripts.clone(),
            queues: self.queues,
            filter_texts: self.filter_texts,
            http_locations: HashMap::default(),
            routes: Routes::new(self.filters),
        };
        plan.http_locations = plan
            .locations()
            .filter_map(|location| Some((location.http()?.path.clone(), location.clone())))
            .collect();
        (plan, self.problems)
    }

    /// Notes a problem under `path`, and lets the search for others go on.
    pub fn note<T>(&mut self, path: &[&str], result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.problems.push(problem.under(path))).ok()
    }

    /// The queues that `name` had, under this name or its old one, or a new queue.
    pub fn entry(
        &mut self,
        section: &str,
        name: &str,
        renamed_from: Option<&str>,
    ) -> Option<Entry> {
        let known = [Some(name), renamed_from]
            .into_iter()
            .flatten()
            .filter_map(|name| self.previous.entries.get(name));
        if let Some(entry) = known
            .into_iter()
            .find(|entry| entry.section == section && self.taken.insert(entry.queue))
        {
            return Some(entry.clone());
        }
        let queue = self.new_queue(&[section, name])?;
        Some(Entry {
            section: section.into(),
            queue,
            side_queues: Default::default(),
            overrides: Default::default(),
        })
    }

    pub fn side_queue(&mut self, entry: &mut Entry, name: &str, part: &str) -> Option<QueueId> {
        if !entry.side_queues.contains_key(part) {
            entry.side_queues.insert(part.into(), self.new_queue(&[&entry.section, name])?);
        }
        entry.side_queues.get(part).copied()
    }

    fn new_queue(&mut self, path: &[&str]) -> Option<QueueId> {
        let queue = self.registry.new_queue();
        self.note(path, queue)
    }

    pub fn main_queue(&self, name: &str) -> Option<QueueId> {
        self.registry.entries.get(name).map(|entry| entry.queue)
    }

    pub fn subscribe(
        &mut self,
        entry: &Entry,
        name: &str,
        filter: Option<&str>,
        ignore_case: bool,
    ) {
        let Some(text) = filter else { return };
        self.filter_texts.insert(entry.queue, text.into());
        let parsed = Filter::parse(text, &self.catalog)
            .map_err(|error| Problem::error(error.message).help(error.help).offset(error.offset));
        let filter = self.note(&[&entry.section, name, "filter"], parsed);
        self.filters.extend(filter.map(|filter| (entry.queue, filter.ignoring_case(ignore_case))));
    }

    /// Adds the owner's main queue, and its side queues as adjusted copies of it.
    pub fn register(&mut self, entry: Entry, main: Queue, adjust: impl Fn(&mut Queue)) {
        for &id in entry.side_queues.values() {
            let mut side = Queue { id, ..main.clone() };
            adjust(&mut side);
            self.queues.insert(id, side);
        }
        self.registry.entries.insert(main.name.clone(), entry);
        self.queues.insert(main.id, main);
    }

    pub fn target(&mut self, path: &[&str], transport: &Transport) -> Option<Target> {
        let target = match transport {
            Transport::Pull => Ok(Target::Pull),
            Transport::Script(file) => {
                self.parts.script(file, &self.config.scripts).map(Target::Script)
            }
            other => self.parts.destination(other, &self.catalog).map(Target::Push),
        };
        self.note(path, target)
    }
}

pub(super) fn ladder(retry: ResolvedRetry) -> Ladder {
    let number =
        |position: usize| retry.queues.get(position).map_or(position as u32, |&queue| queue.into());
    let rungs = retry
        .delays
        .iter()
        .enumerate()
        .map(|(position, &delay)| Rung { number: number(position), delay });
    Ladder { first_tries: retry.first_tries, tries: retry.tries, rungs: rungs.collect() }
}

pub(super) fn window(settings: &waybill_config::Window) -> Window {
    let waybill_config::Window { from, to, zone, days, start_date, stop_date } = settings.clone();
    Window { from, to, zone, days, first_date: start_date, last_date: stop_date }
}

fn catalog(config: &Config, formats: &dyn Formats, problems: &mut Vec<Problem>) -> Catalog {
    use waybill_config::PropertyType as Declared;

    let mut catalog = Catalog::default();
    for (name, definition) in formats.properties() {
        if catalog.find(&name).is_none() {
            catalog.define(name, definition);
        }
    }
    for (text, property) in &config.properties {
        let name = Name::new(text);
        if name.is_reserved() {
            let problem = Problem::error(format!("{name} is one of Waybill's own properties"));
            problems.push(problem.help("choose a prefix of your own").at(["properties", text]));
            continue;
        }
        let known = catalog.get(&name);
        let kind = match property.r#type {
            // Marking a schema's property as sensitive must not make it a string.
            Declared::String => known.kind,
            Declared::Integer => PropertyType::Integer,
            Declared::Decimal => PropertyType::Decimal,
            Declared::Boolean => PropertyType::Boolean,
            Declared::DateTime => PropertyType::DateTime,
        };
        catalog.define(name, Definition { kind, sensitive: property.sensitive || known.sensitive });
    }
    catalog
}
