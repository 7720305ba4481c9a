//! A script and its imports, read once and compiled to bytecode.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::module::WriteOptions;
use rquickjs::{Context, Ctx, Error, Exception, Module, Runtime};

use crate::LoadError;
use crate::fault::frame_line;

const MAX_FILES: usize = 256;
const MAX_FILE_BYTES: u64 = 16 << 20;

pub(crate) struct Program {
    /// Names are relative to this folder, which holds the entry.
    pub folder: PathBuf,
    /// Each follows its imports, so the entry is last.
    pub modules: Vec<Compiled>,
}

pub(crate) struct Compiled {
    pub name: String,
    source: String,
    pub bytecode: Vec<u8>,
}

type ReadText = Rc<dyn Fn(&Path) -> io::Result<String>>;

impl Program {
    pub fn read(path: &Path) -> Result<Program, LoadError> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Program::compile(path.parent().unwrap_or(path), &name, Rc::new(read_text))
    }

    /// The names and sources, from which [`Program::unpack`] makes the same program.
    pub fn pack(&self) -> Vec<u8> {
        let files: Vec<_> =
            self.modules.iter().map(|module| (&module.name, &module.source)).collect();
        serde_json::to_vec(&files).expect("sources are text")
    }

    pub fn unpack(packed: &[u8]) -> Result<Program, String> {
        let files: Vec<(String, String)> =
            serde_json::from_slice(packed).map_err(|error| error.to_string())?;
        let entry = files.last().map(|(name, _)| name.clone()).unwrap_or_default();
        let read = move |path: &Path| {
            let file = files.iter().find(|(name, _)| path == Path::new(name));
            file.map(|(_, source)| source.clone()).ok_or_else(|| io::ErrorKind::NotFound.into())
        };
        Program::compile(Path::new(""), &entry, Rc::new(read)).map_err(|error| error.message)
    }

    pub fn compile(folder: &Path, entry: &str, read: ReadText) -> Result<Program, LoadError> {
        let path = folder.join(entry);
        let source = read(&path).map_err(|error| {
            let cause = format!("the script cannot be read: {error}");
            LoadError::new(&path, None, &cause, "Check the path, and save the file as UTF-8.")
        })?;
        Program::compile_source(folder, entry, source, read)
    }

    /// A script that came in a request, and so may read no file.
    pub fn of_text(name: &str, source: &str) -> Result<Program, LoadError> {
        let refuse = |_: &Path| Err(io::Error::other("this script cannot import"));
        Program::compile_source(Path::new(""), name, source.into(), Rc::new(refuse))
    }

    fn compile_source(
        folder: &Path,
        entry: &str,
        source: String,
        read: ReadText,
    ) -> Result<Program, LoadError> {
        let path = folder.join(entry);
        let compiler = Compiler(Rc::new(RefCell::new(Progress {
            program: Program { folder: folder.into(), modules: Vec::new() },
            read,
            open: Vec::new(),
            specifier: String::new(),
            error: None,
        })));
        let outcome = Runtime::new().and_then(|runtime| {
            runtime.set_loader(compiler.clone(), compiler.clone());
            Context::full(&runtime)?.with(|ctx| compiler.compile(&ctx, entry, source).map(drop))
        });
        let mut progress = compiler.0.borrow_mut();
        outcome.map_err(|error| {
            let help = "Try again with more free memory.";
            let other = || LoadError::new(&path, None, &error.to_string(), help);
            progress.error.take().unwrap_or_else(other)
        })?;
        Ok(Program {
            folder: folder.into(),
            modules: std::mem::take(&mut progress.program.modules),
        })
    }

    pub fn entry(&self) -> &str {
        &self.modules.last().expect("a program has its entry").name
    }
}

/// The name of the module that `base` means by `specifier`.
pub(crate) fn resolve(base: &str, specifier: &str) -> String {
    let mut parts: Vec<&str> = base.split('/').collect();
    parts.pop();
    for part in specifier.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 16MiB"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err(io::Error::other("it is neither UTF-8 nor UTF-16 with a byte order mark"));
    }
    Ok(text.replace("\r\n", "\n"))
}

/// QuickJS calls back for each import while it compiles the importer.
#[derive(Clone)]
struct Compiler(Rc<RefCell<Progress>>);

struct Progress {
    program: Program,
    read: ReadText,
    /// The name and source of each module whose imports are being compiled, outermost first.
    open: Vec<(String, String)>,
    /// The import in hand, as written.
    specifier: String,
    /// The first, and so the innermost.
    error: Option<LoadError>,
}

impl Progress {
    fn fail(&mut self, line: Option<u64>, cause: &str, help: &str) -> Error {
        let (name, _) = self.open.last().expect("a module is being compiled");
        let file = self.program.folder.join(name);
        self.error.get_or_insert_with(|| LoadError::new(&file, line, cause, help));
        Error::new_loading(name)
    }

    fn refuse_import(&mut self, cause: &str, help: &str) -> Error {
        let (_, source) = self.open.last().expect("a module is being compiled");
        let quoted = ['"', '\''].map(|quote| format!("{quote}{}{quote}", self.specifier));
        let line = source.lines().position(|line| quoted.iter().any(|text| line.contains(text)));
        let cause = format!("cannot import {}: {cause}", quoted[0]);
        self.fail(line.map(|index| index as u64 + 1), &cause, help)
    }
}

impl Compiler {
    fn compile<'js>(
        &self,
        ctx: &Ctx<'js>,
        name: &str,
        source: String,
    ) -> rquickjs::Result<Module<'js>> {
        self.0.borrow_mut().open.push((name.into(), source.clone()));
        let declared = Module::declare(ctx.clone(), name, source);
        let mut progress = self.0.borrow_mut();
        let module = declared.map_err(|error| {
            let thrown = ctx.catch().into_object().and_then(Exception::from_object);
            let stack = thrown.as_ref().and_then(Exception::stack).unwrap_or_default();
            let cause = thrown.as_ref().and_then(Exception::message).unwrap_or(error.to_string());
            let line = stack.lines().find_map(|frame| frame_line(frame, name));
            let help = "Correct the syntax. A script is a JavaScript module, not TypeScript.";
            progress.fail(line, &format!("SyntaxError: {cause}"), help)
        });
        let (name, source) = progress.open.pop().expect("this module was being compiled");
        let module = module?;
        let bytecode = module.write(WriteOptions { strip_source: true, ..Default::default() })?;
        progress.program.modules.push(Compiled { name, source, bytecode });
        Ok(module)
    }
}

impl Resolver for Compiler {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        base: &str,
        specifier: &str,
        attributes: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        let mut progress = self.0.borrow_mut();
        progress.specifier = specifier.into();
        let name = resolve(base, specifier);
        let (cause, help) = if !specifier.starts_with("./") && !specifier.starts_with("../") {
            (
                "only relative files can be imported",
                "Start the path with ./ or ../. Bundle a package into a file; Node's modules are not available.",
            )
        } else if attributes.is_some() {
            ("only JavaScript can be imported", "Put the data in a module: export default { ... }.")
        } else if progress.open.iter().any(|(open, _)| *open == name) {
            ("the imports form a cycle", "Move what the files share into a file of its own.")
        } else {
            return Ok(name);
        };
        Err(progress.refuse_import(cause, help))
    }
}

impl Loader for Compiler {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        let mut progress = self.0.borrow_mut();
        if progress.program.modules.len() + progress.open.len() >= MAX_FILES {
            let cause = format!("a script may have at most {MAX_FILES} files");
            return Err(progress.refuse_import(&cause, "Bundle the files into fewer."));
        }
        let source = (progress.read)(&progress.program.folder.join(name)).map_err(|error| {
            let help = "Give the path from the importing file, with its extension.";
            progress.refuse_import(&error.to_string(), help)
        })?;
        drop(progress);
        self.compile(ctx, name, source)
    }
}
