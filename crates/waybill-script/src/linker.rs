//! Makes a fresh instance of a program's modules from their bytecode.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Error, JsLifetime, Module, Persistent, Result};

use crate::program::{Program, resolve};

/// No module's name starts with this. QuickJS would answer a name that it knows with the instance
/// from an earlier message.
const UNKNOWN: char = '/';

#[derive(Clone, Default)]
pub(crate) struct Linker(Rc<RefCell<Option<Linking>>>);

struct Linking {
    program: Arc<Program>,
    /// In the order of the program's modules.
    instances: Vec<Persistent<Instance<'static>>>,
}

#[derive(Clone)]
struct Instance<'js>(Module<'js>);

// SAFETY: `Changed` is the same type with only the lifetime replaced.
#[allow(unsafe_code)]
unsafe impl<'js> JsLifetime<'js> for Instance<'js> {
    type Changed<'to> = Instance<'to>;
}

impl Linker {
    /// The entry module, not yet evaluated. `program` must outlive the runtime.
    pub fn link<'js>(&self, ctx: &Ctx<'js>, program: &Arc<Program>) -> Result<Module<'js>> {
        self.0.replace(Some(Linking { program: program.clone(), instances: Vec::new() }));
        let entry = self.instantiate(ctx, program);
        self.0.take();
        entry
    }

    #[allow(unsafe_code)]
    fn instantiate<'js>(&self, ctx: &Ctx<'js>, program: &Program) -> Result<Module<'js>> {
        let mut last = None;
        for compiled in &program.modules {
            if let (Some(import), Some(linking)) = (last, self.0.borrow_mut().as_mut()) {
                linking.instances.push(Persistent::save(ctx, Instance(import)));
            }
            // SAFETY: this process's QuickJS wrote the bytecode, and the realm keeps it alive.
            last = Some(unsafe { Module::load(ctx.clone(), &compiled.bytecode) }?);
        }
        Ok(last.expect("a program has its entry"))
    }
}

impl Resolver for Linker {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        base: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        if self.0.borrow().is_none() {
            let cure = "import() is not available: use an import statement";
            return Err(Error::new_resolving_message(base, specifier, cure));
        }
        Ok(format!("{UNKNOWN}{}", resolve(base, specifier)))
    }
}

impl Loader for Linker {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        let instance = self.0.borrow().as_ref().and_then(|Linking { program, instances }| {
            let name = name.strip_prefix(UNKNOWN)?;
            instances.get(program.modules.iter().position(|module| module.name == name)?).cloned()
        });
        Ok(instance.ok_or_else(|| Error::new_loading(name))?.restore(ctx)?.0)
    }
}
