//! The limits on a running script, and the record of which one it broke.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// The thread that runs scripts needs this much stack.
pub(crate) const THREAD_STACK: usize = 8 << 20;
/// Where QuickJS refuses to call any deeper.
pub(crate) const SCRIPT_STACK: usize = 4 << 20;
/// A script seen this deep is about to be refused, or has been and may have caught the error.
const TOO_DEEP: usize = SCRIPT_STACK - (256 << 10);

/// What one message may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub timeout: Duration,
    /// In bytes. It covers the script's heap and the effects that wait for the commit.
    pub memory: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Time(Duration),
    Memory(usize),
    Stack,
}

/// Shared by the allocator, the interrupt handler and `ctx`. A broken limit is remembered here,
/// where no `catch` can undo it.
pub(crate) struct Watch {
    /// `None` between messages, when only Waybill's own code runs.
    limits: Cell<Option<Limits>>,
    started: Cell<Instant>,
    stack_top: usize,
    heap: Cell<usize>,
    heap_at_start: Cell<usize>,
    effects: Cell<usize>,
    broken: Cell<Option<Limit>>,
}

impl Watch {
    pub fn new() -> Self {
        Watch {
            limits: Cell::new(None),
            started: Cell::new(Instant::now()),
            stack_top: stack_position(),
            heap: Cell::new(0),
            heap_at_start: Cell::new(0),
            effects: Cell::new(0),
            broken: Cell::new(None),
        }
    }

    pub fn start(&self, limits: Limits) {
        self.limits.set(Some(limits));
        self.started.set(Instant::now());
        self.heap_at_start.set(self.heap.get());
        self.effects.set(0);
        self.broken.set(None);
    }

    pub fn stop(&self) {
        self.limits.set(None);
    }

    pub fn broken(&self) -> Option<Limit> {
        self.broken.get()
    }

    /// Whether the script may go on, and take `more` bytes as it does.
    pub fn allows(&self, more: usize) -> bool {
        let Some(limits) = self.limits.get() else { return true };
        if self.broken.get().is_none() {
            self.broken.set(if self.used().saturating_add(more) > limits.memory {
                Some(Limit::Memory(limits.memory))
            } else if self.stack_top.saturating_sub(stack_position()) > TOO_DEEP {
                Some(Limit::Stack)
            } else {
                (self.started.get().elapsed() > limits.timeout)
                    .then_some(Limit::Time(limits.timeout))
            });
        }
        self.broken.get().is_none()
    }

    /// Counts bytes that the transaction holds for the script. False if they do not fit.
    pub fn hold(&self, bytes: usize) -> bool {
        self.effects.set(self.effects.get().saturating_add(bytes));
        self.allows(0)
    }

    pub fn heap(&self) -> usize {
        self.heap.get()
    }

    pub fn heap_changed(&self, freed: usize, taken: usize) {
        self.heap.set(self.heap.get() - freed + taken);
    }

    fn used(&self) -> usize {
        self.heap.get().saturating_sub(self.heap_at_start.get()).saturating_add(self.effects.get())
    }
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Limit::Time(timeout) => write!(f, "the time limit of {timeout:?}"),
            Limit::Memory(bytes) if bytes % (1 << 20) == 0 => {
                write!(f, "the memory limit of {}MiB", bytes >> 20)
            }
            Limit::Memory(bytes) => write!(f, "the memory limit of {bytes} bytes"),
            Limit::Stack => f.write_str("the stack limit"),
        }
    }
}
