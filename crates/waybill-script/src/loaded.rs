//! A program, its checks, and the runners that threads keep for it.

use std::cell::RefCell;
use std::sync::{Arc, Weak};
use std::{panic, thread};

use rquickjs::{Object, Value};

use crate::LoadError;
use crate::program::Program;
use crate::realm::{Role, Runner, Turn};
use crate::watch::{Limits, THREAD_STACK};

/// What was read from a module's exports, or what is wrong with them.
pub(crate) type Checked<T> = rquickjs::Result<Result<T, &'static str>>;

thread_local! {
    static RUNNERS: RefCell<Vec<(Weak<()>, Runner)>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Loaded {
    program: Arc<Program>,
    role: Role,
    limits: Limits,
    /// Tells each thread whether its runner is still wanted.
    alive: Arc<()>,
}

impl Loaded {
    pub fn new(program: Program, role: Role, limits: Limits) -> Self {
        Loaded { program: Arc::new(program), role, limits, alive: Arc::default() }
    }

    /// Runs the top level once, and lets `check` look at the exports. `shape` is the cure for wrong ones.
    pub fn check<T: Send>(
        &self,
        shape: &str,
        check: impl for<'js> FnOnce(&Turn<'_, 'js>, Object<'js>) -> Checked<T> + Send,
    ) -> Result<T, LoadError> {
        let path = self.program.folder.join(self.program.entry());
        let run =
            || self.runner().run(None, check).map_err(|fault| fault.into_load_error(&self.program));
        // The caller's stack may be too small for the stack limit.
        let checked = thread::scope(|scope| {
            let loading = thread::Builder::new()
                .stack_size(THREAD_STACK)
                .spawn_scoped(scope, run)
                .map_err(|error| {
                    let cause = format!("cannot start a thread to load the script: {error}");
                    LoadError::new(&path, None, &cause, "Raise the limit on threads or memory.")
                })?;
            loading.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })?;
        checked.map_err(|cause| LoadError::new(&path, None, cause, shape))
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn runner(&self) -> Runner {
        Runner::new(self.program.clone(), self.role, self.limits)
    }

    /// Lends this thread's runner, and frees those of scripts that have been dropped.
    pub fn with_runner<T>(&self, work: impl FnOnce(&mut Runner) -> T) -> T {
        let alive = Arc::downgrade(&self.alive);
        let kept = RUNNERS.with_borrow_mut(|runners| {
            runners.retain(|(owner, _)| owner.strong_count() > 0);
            let index = runners.iter().position(|(owner, _)| owner.ptr_eq(&alive))?;
            Some(runners.swap_remove(index).1)
        });
        let mut runner = kept.unwrap_or_else(|| self.runner());
        let outcome = work(&mut runner);
        RUNNERS.with_borrow_mut(|runners| runners.push((alive, runner)));
        outcome
    }
}

pub(crate) fn default_function<'js>(turn: &Turn<'_, 'js>, module: Object<'js>) -> Checked<()> {
    let fits: bool = turn.call("isFunction", (module.get::<_, Value>("default")?,))?;
    Ok(fits.then_some(()).ok_or("the default export is not a function"))
}
